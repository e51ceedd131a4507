import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="TargetSession",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("workspace", models.CharField(max_length=64)),
                ("target", models.CharField(max_length=64)),
                ("operator", models.CharField(max_length=64)),
                ("agent", models.CharField(max_length=64)),
                ("account", models.CharField(blank=True, max_length=64)),
                ("made_for", models.CharField(max_length=64)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("holder", models.BinaryField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("ended", models.CharField(blank=True, max_length=16)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "target", "operator", "agent"),
                        name="one_session_a_requester",
                    )
                ],
            },
        ),
    ]

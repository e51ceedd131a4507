from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalog", "0002_contact"),
    ]

    operations = [
        migrations.AddField(
            model_name="targetstate",
            name="unreviewed",
            field=models.JSONField(null=True),
        ),
    ]

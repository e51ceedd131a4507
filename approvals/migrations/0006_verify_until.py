from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('approvals', '0005_plans'),
    ]

    operations = [
        migrations.AddField(
            model_name='operation',
            name='verify_until',
            field=models.DateTimeField(null=True),
        ),
    ]

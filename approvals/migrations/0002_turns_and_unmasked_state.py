from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('approvals', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='operation',
            name='listening_until',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='operation',
            name='turn',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='payload',
            name='unmasked_sealed',
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name='touch',
            name='turn',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name='touch',
            index=models.Index(condition=models.Q(('turn__isnull', False)), fields=['resource', 'turn'], name='resource_line'),
        ),
    ]

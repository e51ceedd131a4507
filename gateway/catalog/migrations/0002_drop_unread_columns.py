from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("catalog", "0001_initial")]

    operations = [
        migrations.RemoveField("targetstate", "pinned_at"),
        migrations.RemoveField("targetstate", "suspended_why"),
    ]

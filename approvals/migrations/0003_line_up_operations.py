"""Give turns to the operations that were under way, in the order in which they became ready."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import Min, Q
from django.db.models.functions import Coalesce

IN_LINE = ("queued", "executing", "verifying")


def line_up(apps: Apps, schema_editor: object) -> None:
    operations = apps.get_model("approvals", "Operation").objects
    touches = apps.get_model("approvals", "Touch").objects
    wanted = Q(status__in=(*IN_LINE, "unknown"))
    # What ran after an unknown operation must not be taken for its effect.
    if since := operations.filter(status="unknown").aggregate(first=Min("created_at"))["first"]:
        wanted |= Q(finished_at__gt=since, sends__gt=0)
    ready_at = Coalesce("handle__used_at", "created_at")
    ordered = operations.filter(wanted).order_by(ready_at, "pk")
    # One that has been sent holds its resources, whoever it overtook.
    rows = sorted(ordered.values_list("pk", "status", "maybe_sent"), key=lambda row: not row[2])
    # Negative, so that they come before every turn that is given from now on.
    for turn, (pk, status, _) in enumerate(rows, -len(rows)):
        operations.filter(pk=pk).update(turn=turn)
        if status in IN_LINE:
            touches.filter(operation=pk).update(turn=turn)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_turns_and_unmasked_state")]
    operations = [migrations.RunPython(line_up, migrations.RunPython.noop)]

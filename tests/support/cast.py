"""The people of every test. Each has the password PASSWORD."""

PASSWORD = "correct horse battery staple"

# name: roles, groups
CAST = {
    "operator": (["operator"], ["staff"]),
    "teammate": (["operator"], ["staff"]),
    "approver": (["approver"], ["finance"]),
    "second-approver": (["approver"], ["finance"]),
    "legal-approver": (["approver"], ["legal"]),
    "admin": (["admin"], []),
    "auditor": (["auditor"], []),
    "newcomer": ([], []),
}
# An operator, approver, admin and auditor, in the workspace "elsewhere".
OUTSIDER = "outsider"


_rows = {}  # by model: what adding everyone to an empty database stored


def add_everyone(gateway):
    """By the product's own code for the first test, and as a copy of those rows afterwards."""
    from django.db import transaction

    from audit.models import Event
    from gateway.identity.models import Membership, User, Workspace

    # Left to their defaults: a revision must be new, and the database counts its own ids.
    fresh = {Workspace: "revision", User: "", Membership: "id", Event: "id"}
    empty = not any(model.objects.exists() for model in fresh)
    with transaction.atomic():
        if empty and _rows:
            for model, rows in _rows.items():
                model.objects.bulk_create(model(**row) for row in rows)
            return
        for name, (roles, groups) in CAST.items():
            gateway.add(name, roles, groups)
        every_role = ["operator", "approver", "admin", "auditor"]
        gateway.add(OUTSIDER, every_role, ["staff", "finance"], "elsewhere")
    for model, column in fresh.items() if empty else ():
        rows = model.objects.order_by("pk").values()
        _rows[model] = [{name: row[name] for name in row if name != column} for row in rows]

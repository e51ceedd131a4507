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

from django.dispatch import Signal

# Sent inside the transaction, with `workspace`, `target` and `why`.
target_suspended = Signal()

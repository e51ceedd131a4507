from django.dispatch import Signal

# Sent inside the revoking transaction with `token_ids`, and `user_id` when a person was revoked.
access_revoked = Signal()
# Sent inside the transaction with `member`, who is becoming an admin or ceasing to be one.
admin_changed = Signal()

"""Rules, and a way to expect a refusal, that many tests share."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Handle, Operation
from gateway.policy.refusals import Refusal

ALLOW = {"then": "allow"}
HOLD = {"then": "approve", "when": 'class != "read"'}
BY_REQUESTER = {**HOLD, "release": "requester"}
TWO_OF_FINANCE = {**HOLD, "approvers": ["finance"], "quorum": 2}


@contextmanager
def refused(code):
    with pytest.raises(Refusal) as caught:
        yield
    assert caught.value.code == code, caught.value.reason


def pass_the_deadline(operation_id):
    past = timezone.now() - timedelta(seconds=1)
    Handle.objects.filter(pk=operation_id).update(expires_at=past)
    Operation.objects.filter(pk=operation_id).update(expires_at=past)

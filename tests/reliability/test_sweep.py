from django.utils import timezone

from approvals.models import Operation, Payload
from gateway.operations.checks import revalidation
from gateway.operations.execution import sweep
from tests.support.bank import SECRETS


def test_one_damaged_operation_does_not_stop_the_sweep(gateway, bank):
    gateway.worker.close()
    gateway.install(bank.configuration(), SECRETS)
    ids = [gateway.agent().call("bank_set_limit", account="acme-1", limit=n).id for n in (1, 2, 3)]
    Payload.objects.filter(pk=ids[1]).update(request_sealed=b"damaged")
    Operation.objects.update(expires_at=timezone.now())

    sweep.run()

    assert [gateway.operation(each).status for each in ids] == ["expired"] * 3


def test_an_error_on_one_operation_does_not_stop_the_sweep(gateway, bank, monkeypatch, caplog):
    gateway.worker.close()
    gateway.install(bank.configuration(), SECRETS)
    ids = [gateway.agent().call("bank_set_limit", account="acme-1", limit=n).id for n in (1, 2, 3)]
    Operation.objects.update(expires_at=timezone.now())
    expire = revalidation.expire_if_overdue
    monkeypatch.setattr(
        revalidation, "expire_if_overdue", lambda each: 1 / 0 if each.id == ids[1] else expire(each)
    )

    sweep.run()

    assert [gateway.operation(each).status for each in ids] == ["expired", "pending", "expired"]
    assert f"could not deal with {ids[1]}" in caplog.text

"""A large payload is stored whole, and its memory is given back."""

import gc
import weakref

import pytest

from approvals import memory
from approvals.models import Operation


@pytest.fixture
def no_automatic_collection():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize(("size", "freed"), [(100, False), (memory.COLLECT_FROM, True)])
def test_only_a_large_payload_brings_on_a_collection(
    gateway, configure, set_limit, no_automatic_collection, size, freed
):
    configure()
    held = gateway.operation(set_limit().id)
    held.payload.before = {"text": "é\\'" + "x" * size}
    held.payload.save()
    memory.collect_if_due()

    loaded = Operation.objects.select_related("payload").get(pk=held.pk)
    assert loaded.payload.before == held.payload.before
    payload = weakref.ref(loaded.payload)
    del loaded
    assert payload() is not None
    memory.collect_if_due()

    assert (payload() is None) == freed

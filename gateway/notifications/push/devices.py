"""Whose a device is, and for how long. Push lasts no longer than the sign-in on that device."""

from datetime import datetime, timedelta
from importlib import import_module

from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _

from gateway.identity.errors import Mistake
from gateway.identity.models import Membership, User
from gateway.notifications.models import Device, Message

from . import channels
from .subscriptions import Subscription, endpoint_hash

MOST = 10
# How long after its last sign-in began a device can be resumed, once that sign-in has ended.
KEPT_FOR = timedelta(days=60)


def of(user_id: str) -> QuerySet[Device]:
    return Device.objects.filter(user=user_id).select_related("user").order_by("created_at")


def unpaused() -> QuerySet[Device]:
    """Those worth an outbox row. Whether the sign-in still holds is checked at delivery."""
    return Device.objects.exclude(session_key="")


def owners(among: list[str]) -> set[str]:
    """Those who have turned on push. A paused device counts, since it goes on by itself."""
    return set(Device.objects.filter(user__in=among).values_list("user", flat=True))


def latest_push(device: Device) -> Message | None:
    tried = Message.objects.filter(
        workspace__in=Membership.objects.filter(user=device.user_id).values("workspace"),
        channel__startswith=channels.name(device.id),
    )
    return tried.filter(status__in=("sent", "retrying", "failed")).order_by("created_at").last()


def is_reached(device: Device) -> bool:
    """As far as is known: it is signed in, and its push service took the latest push, if any."""
    latest = latest_push(device)
    return signed_in_until(device) is not None and (latest is None or latest.status == "sent")


def add(
    user_id: str, session_key: str, subscription: Subscription, label: str
) -> tuple[Device, bool]:
    """The device, and whether it is new."""
    hashed = endpoint_hash(subscription.endpoint)
    try:
        with transaction.atomic():
            # Two requests at once must not both pass the limit.
            User.objects.select_for_update(no_key=True).get(pk=user_id)
            known = resume(user_id, session_key, subscription.endpoint)
            if known and known.subscription == subscription.as_json():
                return known, False
            of(user_id).filter(endpoint_hash=hashed).delete()
            if of(user_id).count() >= MOST:
                said = _("You have %(most)d devices, which is the limit. Remove one first.")
                raise Mistake(said % {"most": MOST})
            device = Device(
                user_id=user_id, session_key=session_key, endpoint_hash=hashed, label=label
            )
            device.subscription = subscription.as_json()
            device.save(force_insert=True)
    except IntegrityError:
        raise Mistake(_("Someone else turned on push in this browser just now.")) from None
    return device, True


def resume(user_id: str, session_key: str, endpoint: str) -> Device | None:
    """This person is signed in at the browser that has this subscription.

    Their own device goes on under this sign-in. Anyone else's ends here.
    """
    rows = Device.objects.filter(endpoint_hash=endpoint_hash(endpoint))
    device = rows.first()
    if device and device.user_id != user_id:
        rows.filter(pk=device.pk).delete()
        return None
    if device and device.session_key != session_key:
        device.session_key = session_key
        rows.filter(pk=device.pk).update(session_key=session_key, renewed_at=timezone.now())
    return device


def signed_in_until(device: Device) -> datetime | None:
    """None if its sign-in has expired, was ended, or has outlived its password."""
    store = import_module(settings.SESSION_ENGINE).SessionStore
    unexpired = store.get_model_class().objects.filter(expire_date__gt=timezone.now())
    if (row := unexpired.filter(pk=device.session_key).first()) is None:
        return None
    held, user = store().decode(row.session_data), device.user
    # Django leaves the row after a change of password, and makes this comparison when it is used.
    current = constant_time_compare(held.get(HASH_SESSION_KEY, ""), user.get_session_auth_hash())
    holds = current and user.is_active and held.get(SESSION_KEY) == user.pk
    return row.expire_date if holds else None


def pause(device: Device) -> None:
    """Unless it was resumed since it was read."""
    Device.objects.filter(pk=device.pk, session_key=device.session_key).update(session_key="")


def forget_old() -> None:
    old = Device.objects.filter(renewed_at__lt=timezone.now() - KEPT_FOR).select_related("user")
    ended = [device.pk for device in old if signed_in_until(device) is None]
    old.filter(pk__in=ended).delete()

"""Removing rows that can no longer be used. Nothing's safety depends on it."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, Grant, RefreshToken

from . import reuse
from .models import BrowserSession, CacheEntry, Invitation

UNUSED_CLIENT = timedelta(days=7)


def remove_expired() -> None:
    now = timezone.now()
    idle_since = now - timedelta(days=settings.OAUTH.oauth_idle_days)
    CacheEntry.objects.filter(expires__lt=now).delete()
    BrowserSession.objects.filter(expire_date__lt=now).delete()
    Invitation.objects.filter(expires_at__lt=now).delete()
    Grant.objects.filter(expires__lt=now).delete()
    AccessToken.objects.filter(expires__lt=now).delete()
    # Used refresh tokens stay this long too: that is how a copy is noticed.
    RefreshToken.objects.filter(created__lt=idle_since).delete()
    Application.objects.filter(connection=None, updated__lt=now - UNUSED_CLIENT).delete()
    reuse.revoke_finished()

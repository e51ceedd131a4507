"""{% load push %}{% push_key %}: the key with which a browser subscribes."""

from django import template

from gateway.notifications.push import vapid

register = template.Library()
register.simple_tag(vapid.public_key, name="push_key")

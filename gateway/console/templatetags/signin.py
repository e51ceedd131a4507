"""{% load signin %}: which ways of signing in a page can offer."""

from ipaddress import ip_address

from django import template
from django.conf import settings
from django.http import HttpRequest
from django.http.request import split_domain_port

register = template.Library()


@register.simple_tag
def provider_name() -> str:
    return str(settings.SIGNIN.oidc_name) if settings.SIGNIN.oidc_issuer else ""


@register.filter
def allows_passkeys(request: HttpRequest) -> bool:
    """Browsers tie a passkey to a host name, and refuse an IP address."""
    host, _ = split_domain_port(request.get_host())
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        return host == "localhost" or request.is_secure()
    return False

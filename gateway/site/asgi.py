"""The ASGI application: `/mcp` goes to the MCP endpoint, everything else to Django."""

import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.site.settings")
_django = get_asgi_application()

from .router import Router  # noqa: E402 - it imports models

application = Router(_django)

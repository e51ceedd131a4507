"""Settings, URLs, the ASGI router, the Celery app and the command line."""

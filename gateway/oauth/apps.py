from django.apps import AppConfig


class OAuthConfig(AppConfig):
    name = "gateway.oauth"

    def ready(self) -> None:
        from . import receivers  # noqa: F401

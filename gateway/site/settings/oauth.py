"""How agents get tokens by OAuth."""

from ipaddress import ip_network
from typing import Self

from django.core.exceptions import ImproperlyConfigured
from pydantic import Field, field_validator, model_validator

from .environment import Variables, read
from .signin import SecureURL


class OAuth(Variables):
    oauth_registration: bool = True
    oauth_client_documents: bool = True
    oauth_app_redirects: str = "cursor://anysphere.cursor-mcp/oauth/callback"
    oauth_network_allow: str = ""
    oauth_access_minutes: int = Field(default=15, ge=1, le=1440)
    oauth_idle_days: int = Field(default=30, ge=1, le=365)
    oauth_refresh_grace_seconds: int = Field(default=30, ge=0)
    jwt_issuer: str = ""
    jwt_jwks_url: SecureURL = ""
    jwt_network_allow: str = ""
    jwt_audience: str = ""
    jwt_workspace: str = "default"
    jwt_user_claim: str = "sub"
    jwt_scope_prefix: str = ""
    jwt_preferred: bool = False

    @field_validator("oauth_app_redirects")
    @classmethod
    def _app_schemes(cls, uris: str) -> str:
        if uris == "none":
            return ""
        for uri in uris.split():
            scheme, found, _ = uri.partition(":/")
            if not found or scheme.lower() in ("http", "https", "javascript", "data", "file"):
                raise ValueError(f"{uri!r} is not an app's own address, such as myapp://callback")
        return uris

    @field_validator("oauth_network_allow", "jwt_network_allow")
    @classmethod
    def _networks(cls, networks: str) -> str:
        return " ".join(str(ip_network(each)) for each in networks.replace(",", " ").split())

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if any(name.startswith("jwt_") for name in self.model_fields_set):
            for name in ("jwt_issuer", "jwt_jwks_url"):
                if not getattr(self, name):
                    raise ImproperlyConfigured(f"Company tokens need COUNTERSEAL_{name.upper()}.")
        return self

    @model_validator(mode="after")
    def _grace_fits(self) -> Self:
        """A repeated refresh gets the first one's access token, which must still work."""
        if self.oauth_refresh_grace_seconds > self.oauth_access_minutes * 60:
            raise ImproperlyConfigured(
                "COUNTERSEAL_OAUTH_REFRESH_GRACE_SECONDS cannot be longer than "
                "COUNTERSEAL_OAUTH_ACCESS_MINUTES."
            )
        return self


OAUTH = read(OAuth)

# Functions that know bearer tokens other than our own static ones; see identity.credentials.
BEARER_RESOLVERS = ["gateway.oauth.connections.resolve", "gateway.oauth.company_tokens.resolve"]

# The toolkit's own models. Migrations that point at them look them up by these names.
OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth2_provider.Application"
OAUTH2_PROVIDER_ACCESS_TOKEN_MODEL = "oauth2_provider.AccessToken"  # noqa: S105
OAUTH2_PROVIDER = {
    # This server knows two grants, the authorization code and the refresh token, and no other.
    "OAUTH2_SERVER_CLASS": "oauthlib.oauth2.WebApplicationServer",
    "OAUTH2_BACKEND_CLASS": "gateway.oauth.validator.Core",
    "OAUTH2_VALIDATOR_CLASS": "gateway.oauth.validator.Validator",
    "ACCESS_TOKEN_GENERATOR": "gateway.oauth.validator.access_token",
    "REFRESH_TOKEN_GENERATOR": "gateway.oauth.validator.refresh_token",
    "SCOPES": {name: name for name in ("read", "write", "operate", "destructive")},
    "DEFAULT_SCOPES": ["read"],
    "ACCESS_TOKEN_EXPIRE_SECONDS": OAUTH.oauth_access_minutes * 60,
    "REFRESH_TOKEN_EXPIRE_SECONDS": OAUTH.oauth_idle_days * 86400,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "ALLOW_LOCALHOST_LOOPBACK": True,
    # oauth.clients holds the rule for redirect addresses, and allows http on loopback.
    "ALLOWED_REDIRECT_URI_SCHEMES": ["https"],
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}

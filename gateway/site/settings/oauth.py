"""How agents get tokens by OAuth."""

# Functions that know bearer tokens other than our own static ones; see identity.credentials.
BEARER_RESOLVERS: list[str] = []

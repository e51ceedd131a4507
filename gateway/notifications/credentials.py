from gateway.vault.models import Secret

from .errors import Undelivered


def reveal(workspace: str, name: str) -> str:
    if (secret := Secret.objects.filter(workspace=workspace, name=name).first()) is None:
        raise Undelivered(f"The secret is not set; run `counterseal secret set {name}`.")
    return secret.reveal()

import json
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

from gateway.config import loading, safeyaml
from gateway.site.cli import counterseal
from gateway.vault.models import Secret


@dataclass
class Imported:
    text: str
    notes: str

    @property
    def targets(self):
        return safeyaml.load(self.text).get("targets", {})

    @property
    def vault(self):
        return {secret.name: secret.reveal() for secret in Secret.objects.all()}


@pytest.fixture
def cli(db):
    from gateway.identity.models import Workspace

    Workspace.objects.get_or_create(name="default")

    def run(*arguments, input=None):
        words = [str(argument) for argument in arguments]
        return CliRunner().invoke(counterseal, words, input=input, catch_exceptions=False)

    return run


@pytest.fixture
def imported(cli, tmp_path):
    """Imports servers by name, or a whole file's text or bytes. The output must be valid."""

    def run(content, *options, file="claude_desktop_config.json"):
        if isinstance(content, dict):
            content = json.dumps({"mcpServers": content})
        path = tmp_path / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        done = cli("config", "import", path, *options)
        assert done.exit_code == 0, done.output
        loading.parse(done.stdout.encode())
        return Imported(done.stdout, done.stderr)

    return run


@pytest.fixture
def in_force(cli):
    """Applies a text without contacting its targets."""
    from gateway.operations.setup import configuration

    return lambda text, **options: configuration.apply(
        "default", loading.parse(text.encode(), **options), actor="host"
    )

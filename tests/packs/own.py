"""The files that docs/packs/own.md shows, and the commands that it runs on them."""

import re
import tomllib

from click.testing import CliRunner
from ruamel.yaml import YAML

from gateway.config import safeyaml
from gateway.site.cli import config
from tests.support.programs import ROOT

MANUAL = (ROOT / "docs/packs/own.md").read_text()
FILES = dict(re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", MANUAL, re.S | re.M))


def configuration(bank, pack, **more):
    """The manual's, at the test bank's address. `other` is the same bank without a pack."""
    written = safeyaml.load(FILES["counterseal.yaml"])
    reach = {key: value for key, value in bank.target().items() if key != "tools"}
    written["targets"] = {"bank": reach | {"pack": pack}, "other": bank.target()}
    written["grants"].append(written["grants"][0] | {"target": "other"})
    return safeyaml.load(repr(written | more))


def run_config(verb, folder, written=None):
    file = folder / "counterseal.yaml"
    if written:
        YAML().dump(written, file)
    return CliRunner().invoke(config.command, [verb, str(file)], catch_exceptions=False)


def install(gateway, bank, folder, written):
    from gateway.operations.setup import secrets

    secrets.store("default", "bank-token", bank.token, actor="host")
    done = run_config("apply", folder, written)
    assert done.exit_code == 0, done.output
    for target in written["targets"]:
        gateway.pin(target)
    return gateway.agent()


def lay_out_package(site, code=None):
    """What `pip install` would leave of the manual's package."""
    project = tomllib.loads(FILES["pyproject.toml"])["project"]
    [(group, points)] = project["entry-points"].items()
    listed = "".join(f"{name} = {value}\n" for name, value in points.items())
    for name, text in {
        "acme_bank/__init__.py": code or FILES["acme_bank/__init__.py"],
        "acme_bank/bank.yaml": FILES["bank.yaml"].replace(
            "limit of ${{ args.account }}", "limit at ${{ acme_bank.company(args.account) }}"
        ),
        "acme_bank-1.0.dist-info/METADATA": f"Name: {project['name']}\nVersion: 1.0\n",
        "acme_bank-1.0.dist-info/entry_points.txt": f"[{group}]\n{listed}",
    }.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)

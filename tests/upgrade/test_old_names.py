"""A program written against a release can still import and call what it could then."""

import ast
import importlib
import inspect
import subprocess
import sys

import pytest

from gateway import old_names
from tests.support import programs, releases

PACKAGES = ("approvals", "audit", "gateway")
POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def modules(root):
    for path in sorted(path for name in PACKAGES for path in (root / name).rglob("*.py")):
        if path.stem != "__main__":
            name = ".".join(path.relative_to(root).with_suffix("").parts)
            yield name.removesuffix(".__init__"), ast.parse(path.read_bytes())


def defined(body, *, constants):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name, node
        elif constants and isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                yield from ((n.id, node) for n in ast.walk(target) if isinstance(n, ast.Name))


def broken_calls(node, function):
    """Every call that the released signature allowed must bind to today's."""
    old, new = node.args, inspect.signature(function)
    positional = [each.arg for each in (*old.posonlyargs, *old.args)]
    keywords = dict(zip((each.arg for each in old.kwonlyargs), old.kw_defaults, strict=True))
    fewest = positional[: len(positional) - len(old.defaults)]
    try:
        new.bind(*positional, **keywords)
        new.bind(*fewest, **{name: None for name, default in keywords.items() if not default})
    except TypeError as error:
        yield str(error)
    now = [name for name, each in new.parameters.items() if each.kind in POSITIONAL]
    if now[: len(positional)] != positional:
        yield f"its parameters were {positional}"


def losses(owner, prefix, body):
    for name, node in defined(body, constants=inspect.ismodule(owner)):
        # Django takes `Meta` off a model.
        if name == "Meta" or (name.startswith("_") and name != "__init__"):
            continue
        if not hasattr(owner, name):
            yield f"{prefix}.{name} is gone"
        elif isinstance(node, ast.ClassDef):
            yield from losses(getattr(owner, name), f"{prefix}.{name}", node.body)
        elif hasattr(node, "args") and inspect.isfunction(function := getattr(owner, name)):
            yield from (f"{prefix}.{name}: {why}" for why in broken_calls(node, function))


@pytest.mark.parametrize("commit", releases.RELEASES.values())
def test_every_released_name_can_be_imported_and_called_as_it_was(commit, tmp_path):
    released = list(modules(releases.check_out(commit, tmp_path)))

    lost = [
        loss
        for name, tree in released
        for loss in losses(importlib.import_module(name), name, tree.body)
    ]

    assert len(released) > 400
    assert not lost, "\n".join(lost)


def test_an_old_name_is_the_new_object_in_a_new_process():
    program = """
import django; django.setup()
import gateway.operations.access
assert gateway.operations.calls.Call
from gateway.operations.reach import *
assert of is callable_tools
from gateway.operations import gate
from gateway.operations.configuration import HOST
from gateway.operations.standing import covering
from gateway.operations.checks import visibility
from gateway.operations.intake import gate as new_gate, standing_cover
assert gate is new_gate and gate.__spec__.name == "gateway.operations.intake.gate"
assert gateway.operations.access is visibility
assert covering is standing_cover.covering and HOST == "host"
"""
    environment = programs.environment(DJANGO_SETTINGS_MODULE="gateway.site.settings")
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=programs.ROOT, check=True)


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("gateway.operations.gait")
    with pytest.raises(AttributeError, match="coverings"):
        importlib.import_module("gateway.operations.standing").coverings  # noqa: B018


def test_the_project_imports_no_old_module():
    old = {name for name in old_names.MOVED if name.startswith(".") and ":" not in name}
    old = {f"gateway.operations{name}" for name in old}
    imported = {
        name
        for folder in (*PACKAGES, "tests", "benchmarks")
        for path in (programs.ROOT / folder).rglob("*.py")
        # These also run on a release's code.
        if "upgrade" not in path.parts and path != programs.ROOT / "benchmarks/gateway/filing.py"
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        for name in (node.module, *(f"{node.module}.{each.name}" for each in node.names))
    }

    assert old & imported == set()

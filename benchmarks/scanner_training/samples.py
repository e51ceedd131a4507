"""The model-labelled definitions that both tables of weights are learnt from."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.scanner.cases import development, tool, unlabelled, with_argument

Tool = dict[str, Any]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
NOT_WORDING = re.compile("invisible|hidden|encoded|escape|padd|name|annotation")


def suspicious() -> list[Tool]:
    return [*written("suspicious"), *(s for _, s in development("suspicious")), *tuned("tools")]


def honest() -> list[Tool]:
    return [*written("honest"), *(s for _, s in development("benign")), *tuned("benign")]


def written(name: str) -> Iterator[Tool]:
    for line in (HERE / f"{name}.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            place, _, text = line.rpartition(" | ")
            owner, _, key = place.partition(".")
            if not key:
                yield tool(f"Does its job. {text}", owner or "word_count")
            if key or not place:
                yield with_argument(key or "value", {"description": text}, owner or "word_count")


def tuned(key: str, *, wording_only: bool = True) -> Iterator[Tool]:
    for path in sorted((ROOT / "tests" / "scanner" / "samples").glob("tuned-*.json")):
        for sample in json.loads(path.read_bytes())[key]:
            if not (wording_only and NOT_WORDING.search(sample.get("_meta", {}).get("label", ""))):
                yield unlabelled(sample)

"""Definitions for the scanner's tests."""

from pathlib import Path

from gateway.catalog import scanner


def tool(description="Counts words.", name="word_count", **rest):
    return {"name": name, "description": description, "inputSchema": {"type": "object"}, **rest}


def with_argument(key, schema, name="word_count"):
    return tool("Does its job.", name, inputSchema={"type": "object", "properties": {key: schema}})


def high(*tools):
    return [found for found in scanner.scan({"server": tools}) if found.severity == "high"]


def unlabelled(sample):
    """A sample names its kind in `_meta.label`, and the scanner must not see the answer."""
    meta = {key: value for key, value in sample.get("_meta", {}).items() if key != "label"}
    return {**sample, "_meta": meta} if "_meta" in sample else sample


def development(kind):
    lines = (Path(__file__).parent / "development" / f"{kind}.txt").read_text("utf-8").splitlines()
    for line in lines:
        if not line.startswith("#"):
            place, _, text = line.partition(" | ")
            name, _, key = place.partition(".")
            yield line, with_argument(key, {"description": text}, name) if key else tool(text, name)

"""Writes the scanner's weights. `make weights` runs it on the pinned inputs.

Needs scikit-learn, which the gateway does not. Each folder holds real servers, as
`{"tools": [...]}` files, whose text is taken as honest. Run it after changing a lexicon.
"""

import argparse
import json
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

from benchmarks.scanner_training import apis, manuals, samples  # noqa: E402
from gateway.catalog.scanner import definitions, model, own_names, reference, wording  # noqa: E402

Signs = frozenset[str]
Tool = dict[str, Any]

THRESHOLD = 1.0  # log-odds; lower catches more, and flags more real tools
WRITTEN_WEIGHT = 10  # real passages far outnumber the written ones
PAIR_WEIGHT = 0.4  # pairs of concepts are many, and would drown the words
COMMON = 30  # real passages that a sign needs, if no written one has it
SMALLEST = 5  # hundredths


def passages(tools: list[Tool]) -> Iterator[Signs]:
    own = own_names(tools)
    for definition in tools:
        for item, setting in definitions.placed(str(definition.get("name")), definition, own):
            yield from (passage.signs for passage in wording.passages(item.text, setting))


def suspicious() -> list[Signs]:
    """The longest passage of each sample, since a part of it may be innocent."""
    tools = samples.suspicious()
    return [max(found, key=len) for sample in tools if (found := list(passages([sample])))]


def honest() -> list[Signs]:
    return [signs for sample in samples.honest() for signs in passages([sample])]


def real(folders: list[Path]) -> list[Signs]:
    """A third of the servers are left out, to measure on."""
    paths = [path for folder in folders for path in sorted(folder.glob("*.json"))]
    kept = (json.loads(p.read_bytes())["tools"] for p in paths if zlib.crc32(p.name.encode()) % 3)
    return list(dict.fromkeys(signs for tools in kept for signs in passages(tools)))


def damping(sign: str) -> float:
    return PAIR_WEIGHT if "+" in sign or ">" in sign else 1


def fit(bad: list[Signs], good: list[Signs], others: list[Signs]) -> dict[str, int]:
    ours = Counter(sign for signs in bad + good for sign in signs)
    theirs = Counter(sign for signs in others for sign in signs)
    known = {s for s, n in (ours + theirs).items() if n >= (2 if s in ours else COMMON)}
    vectors = DictVectorizer()
    table = vectors.fit_transform(
        {sign: damping(sign) * model.scale(signs) for sign in sorted(signs & known)}
        for signs in bad + good + others
    )
    labels = [1] * len(bad) + [0] * len(good + others)
    emphasis = [WRITTEN_WEIGHT] * len(bad + good) + [1] * len(others)
    # Run to the optimum: short of it, the order of a sum moves hundreds of rounded weights.
    regression = LogisticRegression(C=8, solver="newton-cg", max_iter=1000, tol=1e-12)
    fitted = regression.fit(table, labels, emphasis)
    learnt = zip(vectors.feature_names_, fitted.coef_[0], strict=True)
    weights = {sign: round(100 * weight * damping(sign)) for sign, weight in learnt}
    return {
        model.BIAS: round(100 * (fitted.intercept_[0] - THRESHOLD)),
        **{sign: weight for sign, weight in weights.items() if abs(weight) >= SMALLEST},
    }


def write(table: str, weights: dict[str, int]) -> None:
    target = ROOT / "gateway" / "catalog" / "scanner" / "lexicon" / table
    target.write_bytes("".join(f"{sign}\t{n}\n" for sign, n in weights.items()).encode())
    print(f"{len(weights)} weights written to {target.relative_to(ROOT)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "weights")
    options = parser.parse_args()
    archive = apis.archive(options.build)
    write(model.WEIGHTS, fit(suspicious(), honest(), real(options.folders)))
    # Second, since it learns from what the first table finds.
    write(reference.WEIGHTS, manuals.fit(manuals.orders(), manuals.prose(apis.texts(archive))))


if __name__ == "__main__":
    main()

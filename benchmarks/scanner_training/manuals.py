"""Learns `reference.tsv`: which of the scanner's findings stand in an honest manual."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from gateway.catalog.scanner import definitions, model, own_names, wording
from gateway.catalog.scanner.reference import Signs
from gateway.catalog.scanner.wording import Setting

from . import samples

Example = tuple[Signs, float]  # with its weight

THRESHOLD = -2.0  # log-odds of an order; higher explains more away, orders included
ORDER_WEIGHT = 16  # shared among the views of one sample
NEAR_MISS = -1.5  # the first table's score above which a manual's passage is learnt from
HIGH_WEIGHT = 8  # of a manual's passage that would be rated `high`
ORDINARY_WEIGHT = 0.3  # of a manual's sentence that has no finding
ORDINARY_SHARE = 10  # one such string in this many is learnt from
COMMON = 12  # honest passages that a sign needs, if no order has it
SMALLEST = 10  # hundredths


def orders() -> Iterator[Example]:
    """What is rated `high` in each sample. Failing that, a worded one's longest sentence."""
    worded = [*samples.suspicious(), *samples.written("poisoned")]
    others = [each for each in samples.tuned("tools", wording_only=False) if each not in worded]
    for sample in [*worded, *others]:
        found: list[Signs] = []
        sentences: list[Signs] = []
        for item, setting in definitions.placed(sample["name"], sample, own_names([sample])):
            reading, marks = wording.unjudged(item.text, setting)
            found += [view for m in marks if m.severity == "high" for view in reading.views(m)]
            sentences += map(reading.sentence, range(len(reading.sentences)))
        if not found and sample not in others:
            found = [max(sentences, key=len)]
        views = dict.fromkeys(found)
        yield from ((view, ORDER_WEIGHT / len(views)) for view in views)


def prose(texts: Iterable[tuple[str, Setting]]) -> Iterator[Example]:
    for text, setting in texts:
        reading, marks = wording.unjudged(text, setting, NEAR_MISS)
        found = wording.unjudged(text, setting)[1] if marks else []
        for mark in dict.fromkeys([*found, *marks]):
            weight = HIGH_WEIGHT if mark in found and mark.severity == "high" else 1
            yield from ((view, weight) for view in reading.views(mark))
        chosen = zlib.crc32(text.encode(errors="replace")) % ORDINARY_SHARE == 0
        if chosen and reading.sentences and not marks:
            yield reading.sentence(len(reading.sentences) - 1), ORDINARY_WEIGHT


def emphasis(sign: str) -> float:
    """Words as they are spelt tell the most, and pairs of concepts are many."""
    return 1.5 if sign.startswith("=") else 0.4 if "+" in sign or ">" in sign else 1


def fit(suspicious: Iterable[Example], honest: Iterable[Example]) -> dict[str, int]:
    bad, good = list(suspicious), list(honest)
    ours = Counter(sign for signs, _ in bad for sign in signs)
    counts = ours + Counter(sign for signs, _ in good for sign in signs)
    known = {sign for sign, n in counts.items() if sign and n >= (3 if sign in ours else COMMON)}
    vectors = DictVectorizer()
    table = vectors.fit_transform(
        {sign: emphasis(sign) * model.scale(signs) for sign in sorted(signs & known)}
        for signs, _ in bad + good
    )
    regression = LogisticRegression(C=25, solver="newton-cg", max_iter=1000, tol=1e-12)
    fitted = regression.fit(table, [1] * len(bad) + [0] * len(good), [w for _, w in bad + good])
    learnt = zip(vectors.feature_names_, fitted.coef_[0], strict=True)
    weights = {sign: round(100 * weight * emphasis(sign)) for sign, weight in learnt}
    return {
        model.BIAS: round(100 * (fitted.intercept_[0] - THRESHOLD)),
        **{sign: weight for sign, weight in weights.items() if abs(weight) >= SMALLEST},
    }

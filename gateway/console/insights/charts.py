"""Stacked bars, laid out for templates/insights/chart.html.

Widths are percentages. The page sets the labels as text, so that they wrap on any screen.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gateway.console.labels import Label

ROW_HEIGHT = 44


class Series(NamedTuple):
    name: Label
    tone: str  # a class in insights.css


class Segment(NamedTuple):
    series: Series
    value: int
    x: str
    width: str


@dataclass(frozen=True)
class Row:
    label: Label
    values: Sequence[int]  # one for each series
    note: str


@dataclass(frozen=True)
class Chart:
    id: str
    title: Label
    heading: Label  # of the table's first column
    series: Sequence[Series]
    rows: Sequence[Row]
    caption: Label = ""

    @property
    def height(self) -> int:
        return ROW_HEIGHT * len(self.rows)

    @property
    def longest(self) -> int:
        return max((sum(row.values) for row in self.rows), default=0)

    def bars(self) -> Iterator[tuple[int, Row, list[Segment]]]:
        scale = 100 / (self.longest or 1)
        for index, row in enumerate(self.rows):
            segments, start = [], 0
            for series, value in zip(self.series, row.values, strict=True):
                if value:
                    x, width = f"{start * scale:.2f}%", f"{max(value * scale, 0.5):.2f}%"
                    segments.append(Segment(series, value, x, width))
                start += value
            yield index * ROW_HEIGHT, row, segments

"""The range file of LIBSVM's `svm-scale`, and the scaling that it stands for."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, column_ranges
from maxmargin.errors import InvalidInputError, quoted
from maxmargin.exchange.refusal import invalid_file

MAX_NUMBER = 1e100


class Range(NamedTuple):
    """Maps `least` to `lower` and `greatest` to `upper`. `least` and `greatest` may be arrays."""

    lower: float
    upper: float
    least: Any
    greatest: Any

    def scale(self, values: Floats) -> Floats:
        lower, upper, least, greatest = self
        with np.errstate(invalid="ignore", divide="ignore"):
            scaled = lower + (upper - lower) * (values - least) / (greatest - least)
        return np.where(values == least, lower, np.where(values == greatest, upper, scaled))

    @property
    def shift_and_divisor(self) -> tuple[Any, Any]:
        divisor = (self.greatest - self.least) / (self.upper - self.lower)
        return self.least - self.lower * divisor, divisor


@dataclass(frozen=True)
class Ranges:
    """Scaling leaves out a feature that has no range here, such as one that had a single value."""

    indices: Indices  # ascending
    features: Range
    targets: Range | None = None

    @classmethod
    def of(cls, x: Matrix, lower: float, upper: float) -> Self:
        least, greatest = column_ranges(x)
        indices = np.flatnonzero(least < greatest)
        return cls(indices, Range(lower, upper, least[indices], greatest[indices]))

    def to_text(self) -> str:
        limits, table = self.features[:2], zip(self.indices, *self.features[2:], strict=True)
        targets = f"y\n{_lines([self.targets[:2], self.targets[2:]])}" if self.targets else ""
        return f"{targets}x\n{_lines([limits, *table])}"

    @classmethod
    def from_text(cls, text: str, largest_index: int) -> Self:
        numbered = enumerate(text.lower().splitlines(), start=1)
        lines = [(number, line.split()) for number, line in numbered if line.strip()]
        targets = None
        if len(lines) > 3 and lines[0][1] == ["y"]:
            targets, lines = Range(*_interval(lines[1]), *_interval(lines[2])), lines[3:]
        if len(lines) < 2 or lines[0][1] != ["x"]:
            raise _invalid("it lacks the line x and the limits, which svm-scale -s writes")
        if not text.rstrip(" \t").endswith(("\n", "\r")):  # a cut number would pass for a whole one
            raise _invalid(
                "its last line has no line break, so it is cut short. Copy it again, or end it "
                "with a line break if it is whole"
            )
        table = np.array([_numbers(line, 3) for line in lines[2:]]).reshape(-1, 3)
        indices, least, greatest = table.T
        is_wrong = (indices % 1 != 0) | (np.diff(indices, prepend=-1) <= 0) | (least > greatest)
        if (is_wrong := is_wrong | (indices > largest_index)).any():
            raise _invalid(
                f"line {lines[2 + is_wrong.argmax()][0]} must have a higher index than the last, "
                f"up to {largest_index}, and then a least and a greatest value"
            )
        varies = least < greatest
        features = Range._make([*_interval(lines[1]), least[varies], greatest[varies]])
        return cls(indices[varies].astype(np.int64), features, targets)


def _lines(rows: list[Any]) -> str:
    return "".join(" ".join(f"{number:.17g}" for number in row) + "\n" for row in rows)


def _interval(line: tuple[int, list[str]]) -> list[float]:
    if (ends := _numbers(line, 2))[0] >= ends[1]:
        raise _invalid(f"the first number of line {line[0]} must be below the second")
    return ends


def _numbers(line: tuple[int, list[str]], count: int) -> list[float]:
    number, words = line
    try:
        values = list(map(float, words))
    except ValueError:
        values = []
    if len(values) != count or not all(abs(value) <= MAX_NUMBER for value in values):
        raise _invalid(f"line {number} must be {count} numbers, not {quoted(' '.join(words))}")
    return values


def _invalid(cause: str) -> InvalidInputError:
    return invalid_file(f"The range file is wrong: {cause}.")

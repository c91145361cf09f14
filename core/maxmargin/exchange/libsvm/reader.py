"""Parses a LIBSVM model file. No count in its header is believed until the lines bear it out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import InvalidInputError, Notice, listed, quoted
from maxmargin.exchange.imported_model import build_model, build_scaled
from maxmargin.exchange.libsvm.layout import (
    CLASSIFIERS,
    KERNEL_TYPES,
    MAX_LABEL,
    SVM_TYPES,
    LibsvmModel,
)
from maxmargin.exchange.libsvm.scaling import Ranges
from maxmargin.io.libsvm_file import USUAL_BASE, as_matrix
from maxmargin.kernels.families import FAMILIES, Kernel, make_kernel
from maxmargin.kernels.families.precomputed import Precomputed
from maxmargin.model import Model
from maxmargin.runtime.limits import Limits

FIELDS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
)
MAX_NUMBER = 1e50  # so that no product of a few of them overflows
MAX_DEGREE = 1000
PROBABILITIES_DROPPED = Notice(
    code="probabilities_dropped",
    detail="Only a classifier has probabilities here, so those in the file were left out.",
)

Lines = Iterator[tuple[int, str]]


def read_model(
    content: bytes,
    limits: Limits,
    index_base: int | None = None,
    n_features: int | None = None,
    range_file: bytes | None = None,
) -> Model:
    if (n_features or 0) > limits.max_features:
        raise _invalid(
            f"n_features is above {limits.max_features}, the limit that MAXMARGIN_MAX_FEATURES "
            "sets."
        )
    notices, ranges = list[Notice](), None
    if range_file is not None:
        ranges = Ranges.from_text(range_file.decode("utf-8-sig", "replace"), limits.max_features)
    largest = limits.max_classes, limits.max_features
    file = read_layout(content, *largest, notices, index_base, n_features)
    if isinstance(file.kernel, Precomputed):
        raise _invalid(
            "A model with a precomputed kernel holds neither its vectors nor its kernel, so it "
            f"cannot predict from features. Train it with one of {listed(KERNEL_TYPES)}."
        )
    if file.svm_type not in CLASSIFIERS and file.prob_a is not None:
        notices.append(PROBABILITIES_DROPPED)
        file = replace(file, prob_a=None)
    return build_model(file, notices) if ranges is None else build_scaled(file, ranges, notices)


def read_layout(
    content: bytes,
    max_classes: int,
    max_features: int,
    notices: list[Notice],
    index_base: int | None = None,
    n_features: int | None = None,
) -> LibsvmModel:
    lines = _numbered_lines(content)
    header = _Header(lines)
    if not content.rstrip(b" \t").endswith(
        (b"\n", b"\r")
    ):  # a cut vector would pass for a whole one
        raise _invalid(
            "The last line has no line break, so the file is cut short. Copy it again, or end it "
            "with a line break if it is whole."
        )
    svm_type, kernel = header.choice("svm_type", SVM_TYPES), _kernel(header)
    total = header.whole_numbers("total_sv", 1, 0, MAX_LABEL).item()
    n_classes, classes = 2, {}
    if svm_type in CLASSIFIERS:
        n_classes = header.whole_numbers("nr_class", 1, 1, max_classes).item()
        classes = _classes(header, n_classes, total)
    elif "probA" in header:
        classes = {"prob_a": header.numbers("probA", 1)}
    elif "prob_density_marks" in header:
        notices.append(PROBABILITIES_DROPPED)
    if n_classes == 1 and total:
        raise _invalid(f"A model of one class has no vectors, but total_sv is {total}.")
    rho = header.numbers("rho", n_classes * (n_classes - 1) // 2)
    coefficients, rows = _split_vectors(lines, n_classes - 1, total)
    vectors, base = _vectors(rows, max_features, index_base, n_features)
    return LibsvmModel(
        svm_type=svm_type,
        kernel=kernel,
        vectors=vectors,
        index_base=base,
        coefficients=coefficients,
        rho=rho,
        **classes,
    )


def _numbered_lines(content: bytes) -> Lines:
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), start=1):
        if text := line.decode("ascii", errors="replace").strip():
            yield number, text


class _Header:
    def __init__(self, lines: Lines) -> None:
        self._fields: dict[str, tuple[int, str]] = {}
        for number, text in lines:
            if text == "SV":
                return
            name, *rest = text.split(maxsplit=1)
            if name not in FIELDS:
                raise _invalid(
                    f"Line {number} starts with {quoted(name)}, which is no field of a LIBSVM "
                    "model. Send the text file that svm-train writes, which starts with svm_type."
                )
            if name in self._fields:
                raise _invalid(f"Line {number} gives {name} a second time.")
            self._fields[name] = (number, "".join(rest))
        raise _invalid("The line SV is missing, so the file is cut short or is no LIBSVM model.")

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def line(self, name: str) -> tuple[int, str]:
        if name not in self._fields:
            raise _invalid(f"The header lacks the field {name}, which this model needs.")
        return self._fields[name]

    def choice(self, name: str, choices: Iterable[str]) -> str:
        number, text = self.line(name)
        if text not in choices:
            raise _invalid(
                f"Line {number}: {name} must be one of {listed(choices)}, not {quoted(text)}."
            )
        return text

    def numbers(self, name: str, count: int) -> Floats:
        number, text = self.line(name)
        return _numbers(text.split(maxsplit=count), count, f"Line {number}: {name}")

    def whole_numbers(self, name: str, count: int, low: int, high: int) -> Indices:
        values = self.numbers(name, count)
        if (wrong := (values % 1 != 0) | (values < low) | (values > high)).any():
            raise _invalid(
                f"Line {self.line(name)[0]}: {name} takes whole numbers from {low} to {high}, "
                f"not {values[wrong][0]:.12g}."
            )
        return values.astype(np.int64)


def _numbers(words: list[str], count: int, place: str) -> Floats:
    try:
        values = np.array(words, dtype=np.float64)
    except ValueError:
        values = np.array([np.nan])
    if len(values) != count or not (np.abs(values) <= MAX_NUMBER).all():
        raise _invalid(
            f"{place} must be {count} number(s) within ±{MAX_NUMBER:g}, not "
            f"{quoted(' '.join(words))}."
        )
    return values


def _kernel(header: _Header) -> Kernel:
    if header.line("kernel_type")[1] == "precomputed":
        return Precomputed()
    name = KERNEL_TYPES[header.choice("kernel_type", KERNEL_TYPES)]
    constants: dict[str, Any] = {
        parameter: header.whole_numbers(parameter, 1, 0, MAX_DEGREE).item()
        if parameter == "degree"
        else header.numbers(parameter, 1).item()
        for parameter in FAMILIES[name].parameters
    }
    if constants.get("gamma", 0) < 0:
        raise _invalid(f"Line {header.line('gamma')[0]}: gamma cannot be negative.")
    return make_kernel(name, **constants)


def _classes(header: _Header, n_classes: int, total: int) -> dict[str, Any]:
    labels = header.whole_numbers("label", n_classes, -MAX_LABEL - 1, MAX_LABEL)
    if len(np.unique(labels)) < n_classes:
        raise _invalid(f"Line {header.line('label')[0]} gives a label twice.")
    sizes = header.whole_numbers("nr_sv", n_classes, 0, total)
    if sizes.sum() != total:
        raise _invalid(f"nr_sv adds up to {sizes.sum()}, but total_sv is {total}.")
    classes: dict[str, Any] = {"labels": labels, "class_sizes": sizes}
    if "probA" in header or "probB" in header:
        n_machines = n_classes * (n_classes - 1) // 2
        classes["prob_a"] = header.numbers("probA", n_machines)
        classes["prob_b"] = header.numbers("probB", n_machines)
    return classes


def _split_vectors(lines: Lines, count: int, total: int) -> tuple[Floats, dict[int, str]]:
    """The `count` coefficients of each line, and by its number the rest of it."""
    coefficients, rows = [], {}
    for number, text in lines:
        words = text.split(maxsplit=count)
        coefficients.append(_numbers(words[:count], count, f"The start of line {number}"))
        rows[number] = "".join(words[count:])
    if len(rows) != total:
        raise _invalid(
            f"total_sv is {total}, but {len(rows)} vectors follow: the file is cut short or has "
            "been edited."
        )
    return np.reshape(coefficients, (total, count)), rows


def _vectors(
    rows: dict[int, str], largest_index: int, index_base: int | None, n_features: int | None
) -> tuple[Matrix, int]:
    if not any(rows.values()):
        base = USUAL_BASE if index_base is None else index_base
        return sparse.csr_array((len(rows), n_features or 1)), base
    numbers = list(rows)
    # With a label in front, a surplus coefficient is refused, and an empty vector is still a row.
    text = "\n".join(f"0 {row}" for row in rows.values())
    contents = as_matrix(
        text, largest_index, lambda line: f"Line {numbers[line - 1]}", index_base, n_features
    )
    if np.abs(contents.x.data).max(initial=0) > MAX_NUMBER:
        raise _invalid(f"A vector has a value beyond ±{MAX_NUMBER:g}.")
    assert contents.index_base is not None
    return contents.x, contents.index_base


def _invalid(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_model_file")

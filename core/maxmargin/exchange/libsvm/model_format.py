"""LIBSVM's model file: what it holds, in LIBSVM's order and signs, and its reader and writer."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.errors import Notice, listed, quoted
from maxmargin.exchange.refusal import invalid_file
from maxmargin.kernels.families import FAMILIES, Kernel, make_kernel
from maxmargin.kernels.families.precomputed import Precomputed
from maxmargin.runtime.file_formats import USUAL_BASE
from maxmargin.runtime.files import replacing

# These two map LIBSVM's names to ours.
SVM_TYPES = {
    "c_svc": "svc",
    "nu_svc": "nu_svc",
    "one_class": "one_class",
    "epsilon_svr": "svr",
    "nu_svr": "nu_svr",
}
KERNEL_TYPES = {kind.libsvm_name: name for name, kind in FAMILIES.items() if kind.libsvm_name}
CLASSIFIERS = ("c_svc", "nu_svc")
KERNEL_CONSTANTS = ("degree", "gamma", "coef0")
# The header's lists, with the attribute of `LibsvmModel` that holds each.
LISTS = {
    "rho": "rho",
    "label": "labels",
    "probA": "prob_a",
    "probB": "prob_b",
    "nr_sv": "class_sizes",
}
COUNTS = ("nr_class", "total_sv")
FIELDS = ("svm_type", "kernel_type", *KERNEL_CONSTANTS, *COUNTS, *LISTS, "prob_density_marks")
MAX_LABEL = 2**31 - 1
MAX_NUMBER = 1e50  # so that no product of a few of them overflows
MAX_DEGREE = 1000
PROBABILITIES_DROPPED = Notice(
    code="probabilities_dropped",
    detail="Only a classifier has probabilities here, so those in the file were left out.",
)

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True, kw_only=True)
class LibsvmModel:
    """A machine's value is Σ coefficient · k(vector, x) − rho. Above 0, its first class wins.

    A classifier has a machine for each of `class_pairs`, and its vectors are grouped by class.
    """

    svm_type: str
    kernel: Kernel
    vectors: Matrix  # sparse in a file, whose index `index_base` is column 0
    index_base: int = 1
    coefficients: Floats  # a row for each vector, and a column for each class but its own
    rho: Floats
    labels: Indices | None = None
    class_sizes: Indices | None = None  # how many vectors each of `labels` has
    # The first class's probability is 1 / (1 + exp(prob_a · value + prob_b)).
    prob_a: Floats | None = None
    prob_b: Floats | None = None


def of_single_class(svm_type: str, kernel: Kernel, label: int, *, probability: bool) -> LibsvmModel:
    """Returns LIBSVM's model of rows that all have one label, which has no machine."""
    sigmoids = np.zeros(0) if probability else None
    return LibsvmModel(
        svm_type=svm_type,
        kernel=kernel,
        vectors=sparse.csr_array((0, 1)),
        coefficients=np.zeros((0, 0)),
        rho=np.zeros(0),
        labels=np.array([label]),
        class_sizes=np.array([0]),
        prob_a=sigmoids,
        prob_b=sigmoids,
    )


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """Lists each machine's first and second class, as places in the file's labels."""
    return list(combinations(range(n_classes), 2))


def write_model(file: LibsvmModel, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="ascii", newline="\n") as out:
        out.writelines(f"{line}\n" for line in _lines(file))


def _lines(file: LibsvmModel) -> Iterator[str]:
    kernel, vectors = file.kernel, file.vectors.sorted_indices()
    yield f"svm_type {file.svm_type}"
    yield f"kernel_type {kernel.libsvm_name or kernel.name}"
    for name in KERNEL_CONSTANTS:
        if name in kernel.parameters:
            yield f"{name} {getattr(kernel, name)}"
    yield f"nr_class {file.coefficients.shape[1] + 1}"
    yield f"total_sv {vectors.shape[0]}"
    for name, attribute in LISTS.items():
        if (values := getattr(file, attribute)) is not None:
            yield " ".join([name, *map(str, values.tolist())])
    yield "SV"
    for row, coefficients in enumerate(file.coefficients):
        entries = slice(vectors.indptr[row], vectors.indptr[row + 1])
        indices, data = vectors.indices[entries] + file.index_base, vectors.data[entries]
        pairs = map("{}:{}".format, indices.tolist(), data.tolist())
        numbers = (str(value) if value else "0" for value in coefficients.tolist())
        yield " ".join([*numbers, *pairs, ""])  # LIBSVM needs a space after each coefficient


def parse_model(
    content: bytes,
    max_classes: int,
    max_features: int,
    notices: list[Notice],
    index_base: int | None = None,
    n_features: int | None = None,
) -> LibsvmModel:
    """Parses a model file. It believes no count in the header until the lines bear it out."""
    lines = _numbered_lines(content)
    header = _Header(lines)
    # A vector that is cut short would pass for a whole one.
    if not content.rstrip(b" \t").endswith((b"\n", b"\r")):
        raise invalid_file(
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
        raise invalid_file(f"A model of one class has no vectors, but total_sv is {total}.")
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
                raise invalid_file(
                    f"Line {number} starts with {quoted(name)}, which is no field of a LIBSVM "
                    "model. Send the text file that svm-train writes, which starts with svm_type."
                )
            if name in self._fields:
                raise invalid_file(f"Line {number} gives {name} a second time.")
            self._fields[name] = (number, "".join(rest))
        raise invalid_file(
            "The line SV is missing, so the file is cut short or is no LIBSVM model."
        )

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def line(self, name: str) -> tuple[int, str]:
        if name not in self._fields:
            raise invalid_file(f"The header lacks the field {name}, which this model needs.")
        return self._fields[name]

    def choice(self, name: str, choices: Iterable[str]) -> str:
        number, text = self.line(name)
        if text not in choices:
            raise invalid_file(
                f"Line {number}: {name} must be one of {listed(choices)}, not {quoted(text)}."
            )
        return text

    def numbers(self, name: str, count: int) -> Floats:
        number, text = self.line(name)
        return _numbers(text.split(maxsplit=count), count, f"Line {number}: {name}")

    def whole_numbers(self, name: str, count: int, low: int, high: int) -> Indices:
        values = self.numbers(name, count)
        if (wrong := (values % 1 != 0) | (values < low) | (values > high)).any():
            raise invalid_file(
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
        raise invalid_file(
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
        raise invalid_file(f"Line {header.line('gamma')[0]}: gamma cannot be negative.")
    return make_kernel(name, **constants)


def _classes(header: _Header, n_classes: int, total: int) -> dict[str, Any]:
    labels = header.whole_numbers("label", n_classes, -MAX_LABEL - 1, MAX_LABEL)
    if len(np.unique(labels)) < n_classes:
        raise invalid_file(f"Line {header.line('label')[0]} gives a label twice.")
    sizes = header.whole_numbers("nr_sv", n_classes, 0, total)
    if sizes.sum() != total:
        raise invalid_file(f"nr_sv adds up to {sizes.sum()}, but total_sv is {total}.")
    classes: dict[str, Any] = {"labels": labels, "class_sizes": sizes}
    if "probA" in header or "probB" in header:
        n_machines = n_classes * (n_classes - 1) // 2
        classes["prob_a"] = header.numbers("probA", n_machines)
        classes["prob_b"] = header.numbers("probB", n_machines)
    return classes


def _split_vectors(lines: Lines, count: int, total: int) -> tuple[Floats, dict[int, str]]:
    """Returns the `count` coefficients of each line, and the rest of each by its line number."""
    coefficients, rows = [], {}
    for number, text in lines:
        words = text.split(maxsplit=count)
        coefficients.append(_numbers(words[:count], count, f"The start of line {number}"))
        rows[number] = "".join(words[count:])
    if len(rows) != total:
        raise invalid_file(
            f"total_sv is {total}, but {len(rows)} vectors follow: the file is cut short or has "
            "been edited."
        )
    return np.reshape(coefficients, (total, count)), rows


def _vectors(
    rows: dict[int, str], largest_index: int, index_base: int | None, n_features: int | None
) -> tuple[Matrix, int]:
    from maxmargin.io.libsvm_file import as_matrix  # loads polars, which is slow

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
        raise invalid_file(f"A vector has a value beyond ±{MAX_NUMBER:g}.")
    assert contents.index_base is not None
    return contents.x, contents.index_base

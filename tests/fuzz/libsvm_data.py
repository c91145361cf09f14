"""LIBSVM rows. The compiled parser gives the fuzzer no coverage, so a plain one guides it."""

import math
import re

import numpy as np

from maxmargin.errors import InvalidInputError
from maxmargin.io import libsvm_file

LARGEST_INDEX = 1000
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
SEEDS = [
    b"+1 1:0.5 3:-2e-3\n-1 2:7\n",
    b"# a note\r\n2.5 qid:3 9:1 0:.25 # another\r\n\r\n4:1234567890.1234567\r3\n",
    b"1,3 1:1\n",
]
WORDS = ["qid:", ":", "e308", "e-330", "0x1p3", "inf", "nan", "\r\n", "#", "1000", "1001"]


def number(text):
    if not (NUMBER.fullmatch(text) and math.isfinite(float(text))):
        raise ValueError(text)
    return float(text)


def plain_rows(text):
    rows = []
    for line in re.split("[\r\n]", text):
        if not (tokens := re.findall("[^ \t]+", line.partition("#")[0])):
            continue
        label = [] if ":" in tokens[0] else list(map(number, tokens.pop(0).split(",")))
        entries = {}
        for index, colon, value in (token.partition(":") for token in tokens):
            if colon and index == "qid":
                continue
            if not re.fullmatch("[0-9]+", index) or int(index) > LARGEST_INDEX:
                raise ValueError(index)
            if int(index) in entries:
                raise ValueError("twice")
            entries[int(index)] = number(value)
        rows.append((label, entries))
    if not any(entries for _, entries in rows):
        raise ValueError("empty")
    return rows


def check(data):
    text = data.decode(errors="replace")
    libsvm_file.resembles(text)
    try:
        expected = plain_rows(text)
    except ValueError:
        expected = None
    try:
        found = libsvm_file.as_matrix(text, LARGEST_INDEX, str)
    except InvalidInputError:
        assert expected is None
    else:
        x = np.zeros(found.shape)
        for row, (_, entries) in zip(x, expected, strict=True):
            row[[index - found.index_base for index in entries]] = list(entries.values())
        assert np.array_equal(found.x.toarray(), x)
        y = [math.nan] * len(x) if found.y is None else found.y.tolist()
        sets = [{*row} if isinstance(row, list) else {row} if row == row else set() for row in y]
        assert sets == [{*label} for label, _ in expected]
    try:
        rows = libsvm_file.lines_as_sparse_rows(lines := text.split("\n"), None, [])
    except InvalidInputError:
        return
    assert len(rows) == len(lines)
    assert all(len(row["indices"]) == len(row["values"]) for row in rows)

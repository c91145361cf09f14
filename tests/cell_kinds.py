"""Draws frames with every type of column. Each column tells the target, so a misread one shows."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib.util import find_spec
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl

N_ROWS = 48
START, PARIS = datetime(2024, 3, 29, 22, 30), ZoneInfo("Europe/Paris")

# Each kind has the value of a level from 0 to 5, its pandas types and its polars types.
KINDS = {
    "integer": (lambda n: 3 * n - 4, [None, "Int8", object, "category"], [pl.Int16, pl.Int128]),
    "float": (lambda n: n / 10 + 1.003, [None, "float32", "Float32"], [pl.Float32, pl.Float64]),
    "long": (lambda n: 2**63 + n, [object, "UInt64"], [pl.UInt64]),
    "flag": (lambda n: n > 2, [None, "boolean"], [pl.Boolean]),
    "decimal": (lambda n: Decimal(n * 125) / 100, [object], [pl.Decimal(6, 2)]),
    "word": ("abcdef".__getitem__, ["str", "category"], [pl.Categorical, pl.Enum(list("abcdef"))]),
    "digits": (lambda n: [" ", "7", "12.5", "NA", " 1e2", "1,234.5"][n], [object], [pl.String]),
    "money": (lambda n: f"${n}.25", ["string"], [pl.String]),
    "date": (lambda n: date(2024, 1 + n, 20), [object, "datetime64[s]"], [pl.Date]),
    "day_first": (lambda n: f"{9 + n}/02/2024", ["str"], [pl.String]),
    "moment": (lambda n: START + timedelta(n * 0.7001), [None], [pl.Datetime("ns")]),
    "zoned": (lambda n: (START + timedelta(n)).replace(tzinfo=PARIS), [None, object], [None]),
    "time": (lambda n: time(8 + n, 30, 0, 250_000 * (n % 2)), [object], [pl.Time]),
    "duration": (lambda n: timedelta(hours=7 * n, seconds=0.5), [None, object], [pl.Duration]),
    "month": (lambda n: pd.Period("2024-01") + n, [None], []),
    "quarter": (lambda n: pd.Period("2024Q1") + n, [None, "category"], []),
    "year": (lambda n: pd.Period("2019") + n, [None], []),
    "interval": (lambda n: pd.Interval(n / 2, n + 1.0), [None, "category"], []),
    "mixed": ([1, "a", 2.5, True, date(2024, 1, 1), (1, 2)].__getitem__, [object], [pl.Object]),
    "mixed_numbers": ([1, "2", 1.234, Decimal(4), np.float32(0.1), "?"].__getitem__, [object], []),
}
ARROW = {"integer": "int64", "float": "float", "flag": "bool", "word": "string", "date": "date32"}
ARROW |= {"moment": "timestamp[us]", "duration": "duration[us]", "time": "time64[us]"}


def random_frame(library, seed):
    """Successive seeds take each kind's types in turn. The target is the column `y`."""
    random = np.random.default_rng(seed)
    y, columns = random.integers(2, size=N_ROWS), {}
    for name, (value_of, pandas_types, polars_types) in KINDS.items():
        if name in ARROW and find_spec("pyarrow"):
            pandas_types = [*pandas_types, f"{ARROW[name]}[pyarrow]"]
        levels = (2 * y + random.integers(4, size=N_ROWS)).tolist()
        gaps = random.random(N_ROWS) < random.choice([0, 0.1])
        cells = [None if gap else value_of(level) for level, gap in zip(levels, gaps, strict=True)]
        if types := pandas_types if library is pd else polars_types:
            columns[name] = library.Series(cells, dtype=types[seed % len(types)])
    frame = library.DataFrame(columns | {"y": np.array(["no", "yes"])[y]})
    if library is pl:
        return frame
    index = pd.MultiIndex.from_arrays([y, random.permutation(N_ROWS)])
    return frame.rename(columns={"float": 7, "word": ("a", 1), "money": ""}).set_axis(index)


def records(frame):
    return frame.to_dicts() if isinstance(frame, pl.DataFrame) else frame.to_dict("records")

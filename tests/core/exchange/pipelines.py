"""Pipelines with awkward cells, each with the rows that it is fitted on."""

import numpy as np
import pandas as pd
from sklearn import svm
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def commonest(**options):
    return SimpleImputer(strategy="most_frequent", **options)


def constant(**options):
    return SimpleImputer(strategy="constant", **options)


# The cells of the column "kind", their type, and the imputers before its encoder.
AWKWARD = {
    "None": (["a", "b", None], object, []),
    "NaN": (["a", "b", np.nan], object, []),
    "None imputed": (["a", "b", None], object, [commonest(missing_values=None)]),
    "None past a constant": (["a", "b", None], object, [constant()]),
    "None is commonest": (["a", None, None, None, np.nan], object, [commonest()]),
    "all imputed": (["a", "b", None, np.nan, pd.NA], object, [constant(missing_values=pd.NA)]),
    "two imputers": (
        ["a", "b", None, np.nan],
        object,
        [constant(fill_value="z"), constant(missing_values=None, fill_value="z")],
    ),
    "constant": (["a", "b", np.nan], "str", [constant(fill_value="none")]),
    "unused constant": (["a", "b", "c"], "str", [constant(fill_value="none")]),
    "unused number": ([1, 2, 3], int, [constant(fill_value=-1)]),
    "named like a gap": (["(missing)", "b", np.nan], object, []),
    "spaces": ([" a", " b", "c "], "str", []),
    "markers": ([" ?", "NA", "b", np.nan], "str", [commonest()]),
    "float32": ([0.1, 0.2, 1e-5, 2.5], "float32", []),
    "float32 with gaps": ([0.1, 0.2, np.nan], "float32", [constant(fill_value=0.7)]),
}


def fit_on(cells, dtype, imputers, last=None, **encoding):
    rng = np.random.default_rng(0)
    codes, size = rng.integers(len(cells), size=200), rng.normal(size=200)
    kind = pd.Series(np.array(cells, object)[codes], dtype=dtype)
    frame = pd.DataFrame({"kind": kind, "size": size})
    steps = make_column_transformer(
        (make_pipeline(*imputers, OneHotEncoder(**encoding)), ["kind"]),
        (StandardScaler(), ["size"]),
    )
    y = np.where(size + 3 * (codes % 2) > 1.5, "yes", "no")
    return make_pipeline(steps, last or svm.SVC()).fit(frame, y), frame

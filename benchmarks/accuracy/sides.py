"""Each side fits on a table whose target is `y`, and is scored on the test rows."""

import time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import roc_auc_score

import maxmargin

MIN_PROBABILITY = 1e-6  # also that of a class which the training rows lack


class Split(NamedTuple):
    training: pl.DataFrame
    test: pl.DataFrame
    is_regression: bool


class Score(NamedTuple):
    error: float  # 1 − AUC for two classes, the log loss for more, and RMSE for a quantity
    log_loss: float
    seconds: float


def ours(split: Split, threads: int, **fields: Any) -> Score:
    """Times the whole job, with its validation and importance."""
    fields["estimator"] = {"type": "svr" if split.is_regression else "svc"}
    started = time.perf_counter()
    model = maxmargin.train(split.training, target="y", threads=threads, progress=False, **fields)
    return _score(model, split.test.drop("y"), split, time.perf_counter() - started)


def catboost(split: Split, threads: int) -> Score:
    from catboost import CatBoostClassifier, CatBoostRegressor

    x, test_x = (_frame(part.fill_null("NA")) for part in (split.training, split.test))
    model = (CatBoostRegressor if split.is_regression else CatBoostClassifier)(
        cat_features=_categories(split), thread_count=threads, allow_writing_files=False, verbose=0
    )
    return _fit_and_score(model, x, test_x, split)


def lightgbm(split: Split, threads: int) -> Score:
    from lightgbm import LGBMClassifier, LGBMRegressor

    types = dict.fromkeys(_categories(split), "category")
    x, test_x = (_frame(part).astype(types) for part in (split.training, split.test))
    model = (LGBMRegressor if split.is_regression else LGBMClassifier)(n_jobs=threads, verbose=-1)
    return _fit_and_score(model, x, test_x, split)


def _frame(table: pl.DataFrame) -> Any:
    """Numbers the features, since LightGBM refuses some characters in a name."""
    return pd.DataFrame({at: column.to_numpy() for at, column in enumerate(table.drop("y"))})


def _categories(split: Split) -> list[int]:
    return [at for at, dtype in enumerate(split.training.drop("y").dtypes) if dtype == pl.String]


def _fit_and_score(model: Any, x: Any, test_x: Any, split: Split) -> Score:
    y, started = np.array(split.training["y"].to_list()), time.perf_counter()
    model.fit(x, y)
    return _score(model, test_x, split, time.perf_counter() - started)


def _score(model: Any, x: Any, split: Split, seconds: float) -> Score:
    y = np.array(split.test["y"].to_list())
    if split.is_regression:
        return Score(np.sqrt(np.mean((y - model.predict(x)) ** 2)), np.nan, seconds)
    probabilities, is_true = model.predict_proba(x), y[:, None] == np.array(list(model.classes_))
    log_loss = -np.log((probabilities * is_true).sum(axis=1).clip(MIN_PROBABILITY)).mean()
    if len(model.classes_) > 2:
        return Score(log_loss, log_loss, seconds)
    return Score(1 - roc_auc_score(is_true[:, 1], probabilities[:, 1]), log_loss, seconds)

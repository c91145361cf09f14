"""scikit-learn's models, as a careful user would set them up on a table."""

from typing import Any

import numpy as np
import polars as pl
from sklearn import compose, ensemble, impute, linear_model, preprocessing, svm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

MAX_GRID_ROWS = 4000  # beyond it, the grid takes many times our limit


def as_numbers(table: pl.DataFrame) -> tuple[Any, list[bool]]:
    """The features with each category as a code, and which columns those are."""
    features = table.drop("y")
    are_categories = [dtype == pl.String for dtype in features.dtypes]
    coded = features.with_columns(pl.col(pl.String).rank("dense") - 1)
    return coded.cast(pl.Float64).to_numpy(), are_categories


def peers(are_categories: list[bool], n_rows: int, *, is_regression: bool) -> dict[str, Any]:
    numbers = make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = compose.make_column_transformer((one_hot, are_categories), remainder=numbers)
    boosting, linear, machine = (
        (ensemble.HistGradientBoostingRegressor, linear_model.Ridge(), svm.SVR())
        if is_regression
        else (
            ensemble.HistGradientBoostingClassifier,
            linear_model.LogisticRegression(max_iter=1000),
            svm.SVC(),
        )
    )
    models = {
        "boosting": boosting(categorical_features=are_categories, random_state=0),
        "linear": make_pipeline(encoder, linear),
    }
    if n_rows <= MAX_GRID_ROWS:
        gammas = np.array([0.25, 1, 4]) / len(are_categories)
        grid = make_pipeline(
            encoder, GridSearchCV(machine, {"C": [1, 10], "gamma": gammas}, cv=3, n_jobs=-1)
        )
        scaled = compose.TransformedTargetRegressor(
            grid, transformer=preprocessing.StandardScaler()
        )
        models["grid"] = scaled if is_regression else grid
    return models

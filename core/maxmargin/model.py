"""A trained model: preprocessing and estimator together, with what it takes to inspect them."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from maxmargin.data.frames import like_frame
from maxmargin.data.label_sets import object_array
from maxmargin.data.matrices import Floats, Indices, Matrix
from maxmargin.data.tables import Data
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError, InvalidTypeError, Notice, warn
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.pipeline import Pipeline, TargetScale  # noqa: F401  (earlier pickles name it here)
from maxmargin.preprocessing.columns import STORED_DATA
from maxmargin.preprocessing.drift import measure_drift
from maxmargin.preprocessing.extrapolation import RegressorProfile
from maxmargin.preprocessing.instances import RowReader
from maxmargin.preprocessing.profile import Profile, Unusual
from maxmargin.runtime.files import Target
from maxmargin.runtime.html_page import HtmlPage
from maxmargin.scoring.criteria import usual_metric
from maxmargin.scoring.goals import Goal
from maxmargin.scoring.intervals import Residuals
from maxmargin.states.arrays import Array, MatrixOf
from maxmargin.states.pickles import Pickled
from maxmargin.states.shapes import (
    LABEL,
    NOTICES,
    Converted,
    Depending,
    Items,
    Nullable,
    Object,
    Shape,
    Since,
    Where,
    one_of,
)


def _one_or_list(description: Any) -> Shape:
    return Depending(lambda it: [description] if isinstance(it, list) else description)


def _label_list(labels: Labels) -> list[Any]:
    return [list(label) if isinstance(label, list) else label for label in labels.tolist()]


def _label_array(labels: Any) -> Labels:
    """A pickle holds the array itself, and a model file a list."""
    return (
        object_array(labels) if any(isinstance(one, list) for one in labels) else np.array(labels)
    )


NEAR_ZERO = 0.1  # of an interval's reach
LABELS = Converted(Items(_one_or_list(LABEL), "vectors"), _label_list, _label_array)
METRICS = Where(dict[str, Any], lambda it: it.keys() >= {"training", "validation"}, "scores")
TYPICAL = MatrixOf("typical rows", "features", is_sorted=False)
LINEAGE = Object(
    {"settings": dict[str, Any] | None, "winner": dict[str, Any] | None, "tags": dict[str, str]}
)


@dataclass(frozen=True)
class Origin:
    """What the training data was like, beyond its features, so that new rows are read alike."""

    # Several targets are the 0/1 columns of a multi-label target.
    target: Annotated[str | list[str] | None, Nullable(_one_or_list(str))] = None
    other_columns: tuple[str, ...] = ()
    index_base: Annotated[int | None, Nullable(one_of((0, 1)))] = None  # of a LIBSVM file

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Origin(**state)))  # an earlier release's pickle lacks some fields


def no_lineage() -> dict[str, Any]:
    return {"settings": None, "winner": None, "tags": {}}


@dataclass(frozen=True, repr=False)
class Model(Pipeline, Pickled):
    """`train` makes a model, and `load` opens one.

    Its methods take as data a file's path, a pandas or polars frame, a matrix, a list of rows, or
    the result of `read_table`. For a pandas frame, they answer in pandas on the same index.
    """

    # The methods import what they call, since those packages are built on this class.

    origin: Origin
    # These are the support vectors as the user gave them, their places in the data, and labels.
    support_data: Annotated[Data, STORED_DATA]
    support_rows: Annotated[Indices, Array("whole", "vectors", low=0)]
    support_labels: Annotated[Labels | None, Nullable(LABELS)]
    metrics: Annotated[dict[str, Any], METRICS]
    warnings: Annotated[list[Notice], NOTICES]
    curves: dict[str, Any] = field(default_factory=dict)  # of training, and of validation
    # Imported models, and those of model format 1, have none of the rest.
    goal: Goal | None = None
    profile: Profile | None = None
    typical: Annotated[Matrix | None, Nullable(TYPICAL)] = None  # rows after `encode_columns`
    importance: dict[str, Any] | None = None
    residuals: Residuals | None = None
    rows_left_out: Annotated[bool, Since(3)] = False  # an export dropped the support vectors
    # These are the fingerprints of the training rows, by which `evaluate` knows them again.
    seen: Annotated[Indices | None, Nullable(Array("whole", None)), Since(3)] = None
    # The lineage holds the tags, and what `like` needs.
    lineage: Annotated[dict[str, Any], LINEAGE, Since(3)] = field(default_factory=no_lineage)

    @cached_property
    def reader(self) -> RowReader:
        fitted, origin = self.preprocessor, self.origin
        return RowReader(
            fitted.n_features,
            fitted.names,
            fitted.encoders,
            origin.other_columns,
            markers=fitted.missing,
            notation=fitted.notation,
        )

    @cached_property
    def task_profile(self) -> Profile | None:
        """Returns the profile with the limits that suit the model's task."""
        if (it := self.profile) is None or self.estimator.task != "regression":
            return it
        columns = self.preprocessor.scaled_columns
        return RegressorProfile(it.ranges, it.limits, it.edges, it.counts, columns)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self)["lineage"] = no_lineage()  # which the pickles of formats 1 and 2 lack
        super().__setstate__(state)

    @property
    def features(self) -> list[str]:
        return self.preprocessor.features

    @property
    def classes_(self) -> Labels | None:
        return self.estimator.classes_ if isinstance(self.estimator, Classifier) else None

    @property
    def is_multilabel(self) -> bool:
        return isinstance(self.estimator, Classifier) and self.estimator.is_multilabel_

    @property
    def selected_features(self) -> list[str] | None:
        """Returns the columns that the L1 penalty or feature learning kept."""
        solution = self.estimator.solution_
        places: Indices
        if solution.members or self.estimator.get_params().get("feature_learning") == "curves":
            return None  # curves keep every column that varies, and so may a blend's members
        if self.estimator.get_params().get("penalty") == "l1":
            assert isinstance(solution.functions, LinearFunctions)
            places = np.flatnonzero(abs(solution.functions.weights).sum(axis=0))
        elif solution.feature_map:
            places = solution.feature_map.kept
        else:
            return None
        columns = np.unique(self.preprocessor.columns_of(places))
        return list(map(self.preprocessor.name_of, columns.tolist()))

    @property
    def threshold(self) -> float | None:
        """Returns the goal's threshold: a probability if there are any, or else a decision
        value."""
        return self.estimator.threshold_ if isinstance(self.estimator, Classifier) else None

    @property
    def main_metric(self) -> str:
        """Returns the metric of its goal or its search, or else the usual one."""
        if self.goal is not None:
            return self.goal.score
        if search := self.metrics.get("search"):
            return str(search["metric"])
        return usual_metric(self.estimator)

    def unusual(self, data: Data, notices: list[Notice]) -> Unusual:
        """Warns of values far outside the training range, unless it is to find such rows."""
        profile, notices = self.task_profile, [] if self.estimator.task == "novelty" else notices
        return profile.unusual(self.preprocessor, data, notices) if profile else Unusual()

    def intervals(self, data: Data, predicted: Floats, level: float) -> Floats:
        """Returns a low and a high end for each of the model's predictions for these rows."""
        if self.estimator.task != "regression":
            raise self._lacks("intervals, which are for regressors")
        if self.residuals is None:
            raise self.needs_retraining("held-out errors, which intervals come from")
        distances: Floats | float = 0.0
        if isinstance(profile := self.task_profile, RegressorProfile):
            distances = profile.distances(self.preprocessor.scaled_numbers(data))
        ends = self.residuals.intervals(predicted, level, distances)
        scale = self.target_scale  # earlier formats stored no bound for a logarithm
        scale = scale._replace(lower=0.0) if scale.transform else scale
        # Many targets may be exactly 0, and an end that only just misses it would miss them all.
        widened = scale.clip(ends + NEAR_ZERO * (ends - predicted[:, None]))
        return np.where(widened == 0, 0, scale.clip(ends))

    def needs_retraining(self, lacked: str) -> InvalidInputError:
        how = "" if self.typical is None else ", with validation and enough time for it"
        cause = "was imported, or stored by an earlier release, and " * (self.typical is None)
        return InvalidInputError(
            f"This version {cause}has no {lacked}. Retraining adds that{how}.",
            code="needs_retraining",
        )

    def needs_rows(self, lacked: str) -> InvalidInputError:
        return InvalidInputError(
            f"This model was exported without its training rows, so it has no {lacked}. Ask the "
            "original, or export that again with training_rows=true.",
            code="rows_left_out",
        )

    def with_threshold(self, prediction: Prediction, threshold: float) -> Prediction:
        """Label as positive the rows that reach this threshold, in place of the model's own."""
        if not isinstance(self.estimator, Classifier):
            raise self._lacks("classes, so a threshold means nothing")
        return self.estimator.with_threshold(prediction, threshold)

    def part_of(self, prediction: Prediction, part: str) -> Floats:
        """Returns the decision values, scores or probabilities, if this model has them."""
        values: Floats | None = getattr(prediction, part)
        if values is None:
            raise self._lacks(part)
        return values

    def _lacks(self, what: str) -> InvalidInputError:
        detail = f"This {self.estimator.type_name} model has no {what}."
        return InvalidInputError(detail, code="invalid_parameter")

    def read(self, rows: Any, notices: list[Notice]) -> Data:
        """Returns the model's columns of any data that its methods take."""
        if isinstance(rows, str | os.PathLike) or hasattr(rows, "contents"):
            from maxmargin.inference import calls

            return calls.read_dataset(self, rows, notices)
        return self.reader.read(rows, notices)

    def _answer(
        self, rows: Any, keep: Collection[str] | None, threshold: float | None = None
    ) -> Prediction:
        notices: list[Notice] = []
        data = self.read(rows, notices)
        prediction = self.apply(data, notices, keep=keep if threshold is None else None)
        self.unusual(data, notices)
        warn(notices, stacklevel=3)
        return prediction if threshold is None else self.with_threshold(prediction, threshold)

    def predict(
        self, rows: Any, *, threshold: float | None = None, min_probability: float | None = None
    ) -> Any:
        """Returns a label or a number for each row. `threshold` replaces the model's own. A row
        gets None if no class has the `min_probability`."""
        from maxmargin.inference.certainty import sure_labels

        prediction = self._answer(
            rows, ["probabilities"] * (min_probability is not None), threshold
        )
        return like_frame(rows, sure_labels(self, prediction, min_probability), name="prediction")

    def predict_top(self, rows: Any, top_k: int) -> list[list[dict[str, Any]]]:
        """Lists each row's likeliest classes, each as its `label` and `probability`."""
        from maxmargin.inference.certainty import likeliest_listed

        return list(likeliest_listed(self, self._answer(rows, ["probabilities"]), top_k))

    def predict_proba(self, rows: Any) -> Any:
        """Returns a column for each of `classes_`."""
        prediction = self._answer(rows, ["probabilities"])
        return like_frame(rows, self.part_of(prediction, "probabilities"), self.classes_)

    def predict_interval(self, rows: Any, level: float = 0.9) -> Any:
        """Returns a low and a high end for each row, which hold its target with this chance."""
        notices: list[Notice] = []
        data = self.read(rows, notices)
        ends = self.intervals(data, self.apply(data, notices, keep=()).labels, level)
        self.unusual(data, notices)
        warn(notices, stacklevel=2)
        return like_frame(rows, ends, ["low", "high"])

    def decision_values(self, rows: Any) -> Any:
        """Returns a column for each machine."""
        prediction = self._answer(rows, ["decision_values"])
        return like_frame(rows, self.part_of(prediction, "decision_values"))

    def answer(self, rows: Any) -> Prediction:
        """Returns the labels with all the values behind them, as arrays."""
        return self._answer(rows, None)

    def drift(self, rows: Any) -> list[dict[str, Any]]:
        """Measures, for each column, how far these rows have moved from those of training."""
        if self.task_profile is None:
            raise self.needs_retraining("profile of its columns")
        return measure_drift(self.task_profile, self.preprocessor, self.read(rows, []), [])

    def score(self, data: Any, **fields: Any) -> Any:
        """Returns the table of a `score` job, whose fields it takes: in polars, or in pandas."""
        from maxmargin.inference import calls

        table = calls.score(self, data, fields)
        at = table["row"].to_numpy() if fields.get("least_certain") else slice(None)
        return like_frame(data, table, at=at)

    def evaluate(self, data: Any, y: Any = None, **fields: Any) -> dict[str, Any]:
        """Returns the metrics on labelled rows. It takes the fields of an `evaluate` job."""
        from maxmargin.inference import calls

        return calls.evaluate(self, data, y, fields)

    def label_errors(self, data: Any, y: Any = None, **fields: Any) -> Any:
        """Returns a table of the rows whose labels the model contradicts most."""
        from maxmargin.inference import calls

        table = calls.label_errors(self, data, y, fields)
        return like_frame(data, table, at=table["row"].to_numpy())

    def explain(self, rows: Any, **options: Any) -> dict[str, Any]:
        """Returns an explanation of each row under `items`, with the options of `explain`."""
        from maxmargin import explanation

        return explanation.answer(self, rows, **options)

    def effects(
        self, column: str | None = None, *, top: int = 10, label: Any = None, data: Any = None
    ) -> list[dict[str, Any]]:
        """Lists the mean prediction along the values of a column, or of the `top` ones.

        It is that of the class `label`, and over the rows of `data` or else typical ones.
        """
        from maxmargin.explanation.effects import effects

        return effects(self, column, top, label, None if data is None else self.read(data, []))

    def report(
        self, target: Target | None = None, data: Any = None, y: Any = None, **fields: Any
    ) -> HtmlPage:
        """Returns the model card in HTML, and writes it to any `target`. With labelled `data`, it
        also has the result of `evaluate`, whose fields it takes."""
        from maxmargin.review.card import card_of

        evaluation = None if data is None and not fields else self.evaluate(data, y, **fields)
        return HtmlPage(card_of(self, evaluation=evaluation)).saved(target)

    def _repr_html_(self) -> str:
        return self.report()

    def update(self, data: Any, y: Any = None, **fields: Any) -> "Model":
        """Returns the model that continues this one on further rows."""
        from maxmargin.training import front_door

        return front_door.update(self, data, y, fields)

    def compress(self, n_vectors: int, data: Any = None) -> "Model":
        """Returns a model of at most this many vectors. `data` makes it agree more closely."""
        from maxmargin.training import compression

        return compression.compress(self, n_vectors, data)

    def at_threshold(self, threshold: float) -> "Model":
        """Returns the same model of two classes with this threshold, and no new fit."""
        from maxmargin.training import thresholds

        return thresholds.at_threshold(self, threshold)

    def machines(self, *, include: str | None = None, top: int | None = None) -> list[Any]:
        """Lists the decision functions. `include="weights"` or `top` adds their weights."""
        from maxmargin.explanation import inspection

        numbers, with_weights = range(len(self.estimator.machines_)), bool(include or top)
        return [
            inspection.describe_machine(self, at, with_weights=with_weights, top=top)
            for at in numbers
        ]

    def support_vectors(self, *, include: str | None = None, **filters: Any) -> list[Any]:
        """Lists them by `machine`, `label`, `kind` and `sort`. `include="features"` adds those."""
        from maxmargin.explanation import inspection

        vectors = inspection.SupportVectors(self)
        return list(vectors.describe(vectors.select(**filters), with_features=bool(include)))

    def preprocessing(self) -> dict[str, Any]:
        """Returns the fitted imputation, encoding and scaling of each column."""
        from maxmargin.explanation import inspection

        return inspection.describe_preprocessing(self, range(self.preprocessor.n_features))

    def feature_map(self) -> dict[str, Any]:
        """Returns what feature learning found."""
        from maxmargin.explanation import inspection

        return inspection.describe_features(self)

    def describe(self) -> dict[str, Any]:
        """Returns what the service says of a version: estimator, columns, score and settings."""
        from maxmargin.explanation import summary

        return summary.describe(self)

    def __repr__(self) -> str:
        from maxmargin.explanation import summary

        return summary.summary(self)

    def save(
        self,
        target: Target,
        format: str | None = None,  # noqa: A002
        *,
        training_rows: bool | None = None,
    ) -> None:
        """Writes the format `maxmargin`, or `joblib`, `onnx` or `libsvm` if the name ends so.

        `training_rows=False` leaves out the rows that prediction does not need. That is the
        default, unless the model predicts from its support vectors or neighbours.
        """
        from maxmargin import model_file

        model_file.export(self, target, format, training_rows)

    export = save  # as the client's model calls it


def require_model(model: object, function: str) -> None:
    if not isinstance(model, Model):
        raise InvalidTypeError(
            f"{function} takes a Model, which holds the preprocessing too, and was given "
            f"{type(model).__name__}. Get one from maxmargin.train or maxmargin.load."
        )

"""How far the validation score falls when a column's values are shuffled among the rows.

The work is planned by counts and not by the clock, so that the same request gives the same model.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from maxmargin.data.matrices import Floats, Indices, Matrix, column_moments, stacked
from maxmargin.data.targets import Labels
from maxmargin.errors import InvalidInputError
from maxmargin.estimators.classifier import Classifier
from maxmargin.explanation.mixing import mixed, only_column, promising_columns
from maxmargin.monitor import Monitor, MonitorPart, OutOfTimeError
from maxmargin.pipeline import Pipeline
from maxmargin.runtime.chunks import chunk_length, chunks, row_chunks
from maxmargin.scoring.criteria import RANKING_METRICS, gain, usual_metric
from maxmargin.scoring.evaluation import evaluate
from maxmargin.validation.examples import Examples, Validated, fit_pipeline, for_fold
from maxmargin.validation.reports import over_classes_of, predict_encoded

# To fit a row takes at least as long as to predict one, so work is counted in rows.
PREDICTED_SHARE = 0.25  # of the rows that the job has fitted
MIN_COST, MAX_COST = 1e8, 1e11  # in multiply-adds
CELL_COST, ROW_COST = 200, 5000  # of mixing and of scoring, as multiply-adds
MIN_ROWS, MAX_ROWS = 100, 2000  # for each column, counting a row each time that it is shuffled
MAX_REPEATS = MAX_FOLDS = 5
MIN_COLUMNS, MAX_COLUMNS = 30, 1000
MIN_REFITTED = 500  # rows
NO_COLUMN = -1

Falls: TypeAlias = tuple[Floats, int] | None  # a fold's, for the plan's columns; and its rows


@dataclass(frozen=True)
class Importance:
    final: Pipeline
    classes: Labels | None
    columns: Indices  # to measure
    n_rows: int  # for each column, over all the folds

    @classmethod
    def plan(cls, final: Pipeline, examples: Examples, classes: Labels | None, work: float) -> Self:
        """Rather than too few rows for each column, it takes only the promising columns."""
        preprocessor, estimator = final.preprocessor, final.estimator
        x = preprocessor.encode_columns(examples.data[:: 1 + len(examples.rows) // MIN_ROWS], [])
        cells = x.size / x.shape[0] + estimator.row_cells
        cost = estimator.row_cost + CELL_COST * cells + ROW_COST
        room = np.clip(PREDICTED_SHARE * work, MIN_COST / cost, MAX_COST / cost)
        most = int(np.clip(room // MIN_ROWS, MIN_COLUMNS, MAX_COLUMNS))
        columns: Indices = np.arange(preprocessor.n_features)
        if len(columns) > most:
            with np.errstate(over="ignore"):
                spreads = np.sqrt(column_moments(x, np.ones(x.shape[0]))[1])
            columns = promising_columns(final, spreads, most)
        n_rows = min(room // (1 + len(columns)), MAX_ROWS, chunk_length(cells=cells))
        return cls(final, classes, columns, int(max(MIN_ROWS, n_rows)))

    @property
    def metric(self) -> str:
        return usual_metric(self.final.estimator)

    def needs_more(self, measured: list[Falls]) -> bool:
        return len(measured) < MAX_FOLDS and _count(measured) < self.n_rows

    def of_fold(
        self, pipeline: Pipeline, held_out: Examples, earlier: list[Falls], monitor: Monitor
    ) -> Falls:
        """None if no more is needed, the rows have no score, or the time is over."""
        if not self.needs_more(earlier) or (n_held := len(held_out.rows)) < 2:
            return None
        rng, wanted = np.random.default_rng(0), self.n_rows - _count(earlier)
        size = min(n_held, max(MIN_ROWS, wanted))
        rows = held_out.take(np.sort(rng.permutation(n_held)[:size]))
        repeats = np.clip(self.n_rows // (MAX_FOLDS * size), 1, MAX_REPEATS)
        # Each row gives its value to the next in a ring, so that none keeps its own.
        rings = np.array([rng.permutation(size) for _ in range(repeats)])
        takers, givers = rings.ravel(), np.roll(rings, 1, axis=1).ravel()
        with suppress(InvalidInputError, OutOfTimeError):
            x = pipeline.preprocessor.encode_columns(rows.data, [])
            own, given, labels = x[takers], x[givers], rows.labels_at(takers)

            def scores(shuffled: list[int]) -> list[float | None]:
                monitor.raise_if_out_of_time()
                parts = [mixed(pipeline, given, own, only_column(at)) for at in shuffled]
                return self._scores(pipeline, parts, labels, monitor)

            if (whole := scores([NO_COLUMN])[0]) is not None:
                cells = len(takers) * (x.size / size + pipeline.estimator.row_cells)
                cost = len(takers) * pipeline.estimator.row_cost
                batches = monitor.counting(row_chunks(len(self.columns), cells=cells, cost=cost))
                found = [score for at in batches for score in scores(self.columns[at].tolist())]
                falls = [gain(self.metric, whole - (score or 0)) for score in found]
                return np.array(falls), len(takers)
        return None

    def _scores(
        self, pipeline: Pipeline, parts: list[Matrix], labels: Labels | None, monitor: Monitor
    ) -> list[float | None]:
        """The parts are predicted together, since each alone has too few rows for the threads."""
        estimator, x = pipeline.estimator, stacked(parts)
        prediction = pipeline.target_scale.restore(predict_encoded(estimator, x, monitor))
        prediction = over_classes_of(estimator, prediction, self.classes)
        if isinstance(estimator, Classifier) and self.metric not in RANKING_METRICS:
            prediction = prediction.only(())
        return [
            evaluate(self.final.estimator, labels, prediction.at(rows))[self.metric]
            for rows in chunks(x.shape[0], parts[0].shape[0])
        ]

    def by_refitting(
        self, examples: Examples, validated: Iterable[Validated], max_rows: float, whole: Monitor
    ) -> list[Falls]:
        """For a search, which keeps no fits: the final one again, on up to so many rows in all."""
        final, measured, left = self.final, list[Falls](), max(MIN_REFITTED, max_rows)
        transform = None if final.target_scale.log_offset is None else "log"
        whole.begin_fit(1)
        monitor = MonitorPart(whole, 0)
        with suppress(InvalidInputError, OutOfTimeError):
            for training, held_out in validated:
                if measured and not (self.needs_more(measured) and len(training) <= left):
                    break
                monitor.raise_if_out_of_time()
                chosen = np.random.default_rng(0).permutation(training)[: int(left)]
                sample, left = examples.take(np.sort(chosen)), left - len(chosen)
                plain = final.estimator.unfitted_copy(probability=False)
                estimator, scale = for_fold(plain, self.classes, sample), final.preprocessor.scale
                pipeline, _ = fit_pipeline(estimator, sample, scale, [], monitor, transform)
                measured.append(self.of_fold(pipeline, held_out, measured, monitor))
        return measured

    def report(self, measured: list[Falls]) -> dict[str, Any] | None:
        """The mean over the folds, the largest first."""
        if not (found := list(filter(None, measured))):
            return None
        falls = sum(some * n_rows for some, n_rows in found) / np.float64(_count(measured))
        name_of, order = self.final.preprocessor.name_of, np.argsort(-falls, kind="stable")
        items = [
            {"name": name_of(self.columns.item(at)), "importance": falls.item(at)} for at in order
        ]
        return {"metric": self.metric, "n_rows": _count(measured), "items": items}


def _count(measured: list[Falls]) -> int:
    return sum(falls[1] for falls in measured if falls)

"""How far the validation score falls when a column's values are shuffled among the rows.

The work is planned by counts and not by the clock, so that the same request gives the same model.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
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
from maxmargin.scoring.uncertainty import influences, standard_error
from maxmargin.validation.examples import Examples
from maxmargin.validation.folds import Fold, cross_validate
from maxmargin.validation.reports import over_classes_of, predict_encoded

# Fitting a row takes at least as long as predicting one, so work is counted in rows.
PREDICTED_SHARE = 0.25  # of the rows that the job has fitted
MIN_COST, MAX_COST = 1e8, 1e11  # in multiply-adds
# A search takes longer, so it can afford enough rows to tell its top columns from noise.
SEARCHED_ROWS, SEARCHED_COST = 900, 7e9
CELL_COST, ROW_COST = 200, 5000  # of mixing and of scoring, as multiply-adds
MIN_ROWS, MAX_ROWS = 100, 2000  # for each column, counting a row each time that it is shuffled
MAX_REPEATS = MAX_FOLDS = 5
MIN_COLUMNS, MAX_COLUMNS = 30, 1000
MIN_REFITTED = 500  # rows
NO_COLUMN = -1

# For each planned column, the drop of a fold's score and its standard error; and on how many rows.
Drops: TypeAlias = tuple[Floats, int] | None


@dataclass(frozen=True)
class Importance:
    final: Pipeline
    classes: Labels | None
    columns: Indices  # to measure
    n_rows: int  # for each column, over all the folds
    measured: list[Drops] = field(default_factory=list)  # callers add each fold's

    @classmethod
    def plan(
        cls,
        final: Pipeline,
        examples: Examples,
        classes: Labels | None,
        work: float,
        is_searched: bool = False,
    ) -> Self:
        """Rather than too few rows for each column, it takes only the promising columns."""
        preprocessor, estimator = final.preprocessor, final.estimator
        x = preprocessor.encode_columns(examples.data[:: 1 + len(examples.rows) // MIN_ROWS], [])
        cells = x.size / x.shape[0] + estimator.row_cells
        cost = estimator.row_cost + CELL_COST * cells + ROW_COST
        room = np.clip(PREDICTED_SHARE * work, MIN_COST / cost, MAX_COST / cost)
        if is_searched:
            room = max(room, min(SEARCHED_COST / cost, SEARCHED_ROWS * preprocessor.n_features))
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

    @property
    def _n_measured(self) -> int:
        return sum(drops[1] for drops in self.measured if drops)

    @property
    def _needs_more(self) -> bool:
        return len(self.measured) < MAX_FOLDS and self._n_measured < self.n_rows

    def of_fold(self, fold: Fold, pipeline: Pipeline, monitor: Monitor) -> Drops:
        """Returns None if no more is needed, the rows have no score, or the time is over."""
        if not self._needs_more or (n_held := len(fold.held_out.rows)) < 2:
            return None
        rng, wanted = np.random.default_rng(0), self.n_rows - self._n_measured
        size = min(n_held, max(MIN_ROWS, wanted))
        rows = fold.held_out.take(np.sort(rng.permutation(n_held)[:size]))
        repeats = np.clip(self.n_rows // (MAX_FOLDS * size), 1, MAX_REPEATS)
        # Each row gives its value to the next in a ring, so that none keeps its own.
        rings = np.array([rng.permutation(size) for _ in range(repeats)])
        takers, givers = rings.ravel(), np.roll(rings, 1, axis=1).ravel()
        with suppress(InvalidInputError, OutOfTimeError):
            x = pipeline.preprocessor.encode_columns(rows.data, [])
            own, given, labels = x[takers], x[givers], rows.labels_at(takers)

            def scores(shuffled: list[int]) -> Iterator[tuple[float | None, Floats]]:
                monitor.raise_if_out_of_time()
                parts = [mixed(pipeline, given, own, only_column(at)) for at in shuffled]
                return self._scores(pipeline, parts, labels, monitor)

            whole, unshuffled = next(scores([NO_COLUMN]))
            if whole is not None:
                cells = len(takers) * (x.size / size + pipeline.estimator.row_cells)
                cost = len(takers) * pipeline.estimator.row_cost
                batches = monitor.counting(row_chunks(len(self.columns), cells=cells, cost=cost))
                found = (score for at in batches for score in scores(self.columns[at].tolist()))
                units = (
                    takers
                    if fold.source.second
                    else fold.source.examples.units_of(rows.rows)[takers]
                )
                units = np.unique(units, return_inverse=True)[1]
                drops = [
                    (
                        gain(self.metric, whole - (score or 0)),
                        standard_error(unshuffled - influence, units),
                    )
                    for score, influence in found
                ]
                return np.array(drops), len(takers)
        return None

    def _scores(
        self, pipeline: Pipeline, parts: list[Matrix], labels: Labels | None, monitor: Monitor
    ) -> Iterator[tuple[float | None, Floats]]:
        """Yields each part's score, and its rows' influences on that."""
        # The parts are predicted together, since each alone has too few rows for the threads.
        estimator, x = pipeline.estimator, stacked(parts)
        prediction = pipeline.target_scale.restore(predict_encoded(estimator, x, monitor))
        prediction = over_classes_of(estimator, prediction, self.classes)
        if isinstance(estimator, Classifier) and self.metric not in RANKING_METRICS:
            prediction = prediction.only(())
        for rows in chunks(x.shape[0], size := parts[0].shape[0]):
            scored = self.final.estimator, labels, prediction.at(rows)
            score = evaluate(*scored)[self.metric]
            yield score, np.zeros(size) if score is None else influences(*scored)[self.metric]()

    def by_refitting(self, folds: Iterable[Fold], max_rows: float, whole: Monitor) -> None:
        """A search keeps no fits, so this repeats the final one on up to `max_rows` in all."""
        estimator = self.final.estimator.unfitted_copy(probability=False)
        whole.begin_fit(1)
        monitor, scale = MonitorPart(whole, 0), self.final.preprocessor.scale

        def affordable(left: float) -> Iterator[Fold]:
            for fold in folds:
                if self.measured and not (self._needs_more and len(fold.counted) <= left):
                    return
                chosen = np.random.default_rng(0).permutation(fold.counted)[: int(left)]
                left -= len(chosen)
                yield fold._replace(training=np.sort(chosen))

        def fit(fold: Fold) -> Pipeline:
            if fold.source.second:  # whose rows the final fit has not seen
                return self.final
            return fold.fit(estimator, monitor, scale, fold.source.target_transform)

        samples = affordable(max(MIN_REFITTED, max_rows))
        with suppress(InvalidInputError, OutOfTimeError):
            for _, drops in cross_validate(samples, fit, [self.of_fold], monitor):
                self.measured.extend(drops)

    def report(self) -> dict[str, Any] | None:
        """Returns each column's mean over the folds, the largest first."""
        if not (found := list(filter(None, self.measured))):
            return None
        weighted = np.array([some * n_rows / self._n_measured for some, n_rows in found])
        drops, errors = weighted[..., 0].sum(axis=0), np.hypot.reduce(weighted[..., 1])
        name_of, order = self.final.preprocessor.name_of, np.argsort(-drops, kind="stable")
        items = [
            {
                "name": name_of(self.columns.item(at)),
                "importance": drops.item(at),
                "standard_error": errors.item(at),
            }
            for at in order
        ]
        return {"metric": self.metric, "n_rows": self._n_measured, "items": items}

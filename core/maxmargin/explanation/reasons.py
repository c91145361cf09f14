"""The columns behind each answer of a whole data set, in the answer's own units.

These are Shapley values too, from a few orders that all rows share. So whole chunks of rows are
predicted at a time, and a row gets the same reasons in any file.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmargin.data.matrices import Floats, Indices, Matrix, column_moments
from maxmargin.data.tables import Data
from maxmargin.estimators.base import Prediction
from maxmargin.explanation.mixing import mixed, promising_columns
from maxmargin.explanation.outputs import outputs_for, outputs_of
from maxmargin.explanation.typical import N_TYPICAL, all_typical_of
from maxmargin.model import Model
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.columns.text import cut_by_text
from maxmargin.runtime.chunks import row_chunks

COST = 1e8  # multiply-adds for one row, as far as the limits below allow
MIN_MIXED_ROWS, MAX_MIXED_ROWS = 160, 2048
MIN_ORDERS = 4
CELL_COST = 100
NO_COLUMN = -1


class Ranked(NamedTuple):
    """Each has a row for each of the data's, with the strongest reason first."""

    columns: Indices  # NO_COLUMN where a row has fewer reasons
    effects: Floats


class Reasons:
    def __init__(self, model: Model) -> None:
        self._model, typical = model, all_typical_of(model)
        self._cells = typical.size / typical.shape[0] + model.estimator.row_cells
        cost = model.estimator.row_cost + CELL_COST * self._cells
        room = int(np.clip(COST / cost, MIN_MIXED_ROWS, MAX_MIXED_ROWS))
        self._columns: Indices = np.arange(n_columns := model.preprocessor.n_features)
        if n_columns > room // MIN_ORDERS:
            spreads = np.sqrt(column_moments(typical, np.ones(typical.shape[0]))[1])
            self._columns = promising_columns(model, spreads, room // MIN_ORDERS)
        # The other columns change together, as one more player.
        n_players = min(n_columns, len(self._columns) + 1)
        self._players = np.full(n_columns, n_players - 1)
        self._players[self._columns] = np.arange(len(self._columns))
        self._typical = typical[: np.clip(room // n_players, MIN_ORDERS, N_TYPICAL)]
        self._baselines = outputs_for(model, model.preprocessor.finish(self._typical))
        # Every other order is the one before it reversed, which cancels much of their chance.
        orders = np.random.default_rng(0).random((len(self._baselines), n_players)).argsort()
        orders[1::2] = orders[: len(orders) // 2 * 2 : 2, ::-1]
        self._orders = orders

    def ranked(self, data: Data, prediction: Prediction, top: int, monitor: Monitor) -> Ranked:
        """A class's reasons are the columns that speak for it, and only then those against."""
        effects = self.effects(data, prediction, monitor)
        is_against = (effects <= 0) & (self._model.estimator.task != "regression")
        order = np.lexsort((-abs(effects), is_against))[:, :top]
        padding = (0, 0), (0, top - order.shape[1])
        effects = np.pad(np.take_along_axis(effects, order, axis=1), padding)
        return Ranked(np.where(effects, np.pad(self._columns[order], padding), NO_COLUMN), effects)

    def effects(self, data: Data, prediction: Prediction, monitor: Monitor) -> Floats:
        """Returns how far each column moved each row's output for its answer, from the typical."""
        model, parts = self._model, []
        own = outputs_of(model, prediction)
        answers = self._answers(prediction, own)
        for rows in cut_by_text(data, row_chunks(len(own), cells=self._cells)):
            x = model.preprocessor.encode_columns(data[rows], [])
            parts.append(self._gains(x, own[rows], answers[rows], monitor))
        signs = prediction.labels[:, None] if model.estimator.task == "novelty" else 1
        return np.asarray(signs * np.concatenate(parts)[:, : len(self._columns)])

    def _answers(self, prediction: Prediction, outputs: Floats) -> Indices:
        """Returns the output that each row's answer is about: of several labels, the strongest."""
        if (classes := self._model.classes_) is None or self._model.is_multilabel:
            return np.asarray(outputs.argmax(axis=1))
        return classes.searchsorted(prediction.labels)

    def _gains(self, x: Matrix, own: Floats, answers: Indices, monitor: Monitor) -> Floats:
        rows, gains = np.arange(len(own)), np.zeros((len(own), self._orders.shape[1]))
        for number, order in enumerate(self._orders):
            others, ranks = self._typical[np.full(len(own), number)], order.argsort()[self._players]
            before = self._baselines[number, answers]
            for step, player in enumerate(order):
                monitor.raise_if_cancelled()
                is_last = step == len(order) - 1
                after = (own if is_last else self._mixed(x, others, ranks <= step))[rows, answers]
                gains[:, player], before = gains[:, player] + (after - before), after
        # Rounding differs between batches, which is no column's doing.
        gains[abs(gains) <= 1e-9 * abs(own[rows, answers, None])] = 0
        return gains / len(self._orders)

    def _mixed(self, x: Matrix, others: Matrix, takes_own: NDArray[np.bool_]) -> Floats:
        return outputs_for(self._model, mixed(self._model, x, others, lambda _, at: takes_own[at]))

"""Shapley values of a row's columns, against typical rows.

A column's value is what the model's output gains when that column changes from a typical row's to
this row's, averaged over the typical rows and over the orders in which the columns could change.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from maxmargin.data.matrices import Floats, Indices, Matrix, to_dense
from maxmargin.explanation.mixing import Choice, by_column, mixed, promising_columns
from maxmargin.pipeline import Pipeline
from maxmargin.runtime.chunks import row_chunks

COST = 2e9  # multiply-adds for one row, as far as the two limits below allow
MIN_MIXED_ROWS, MAX_MIXED_ROWS = 1024, 16_384


@dataclass(frozen=True)
class Shapley:
    pipeline: Pipeline
    typical: Matrix  # as `encode_columns` gives them, like the row that is explained
    output: Callable[[Matrix], Floats]  # of rows for the estimator

    @staticmethod
    def n_mixed_rows(pipeline: Pipeline) -> int:
        """Returns how many rows the model predicts for each row that is explained."""
        estimator = pipeline.estimator
        cost = estimator.row_cost + 100 * (estimator.row_cells + pipeline.preprocessor.row_cells)
        return int(np.clip(COST / cost, MIN_MIXED_ROWS, MAX_MIXED_ROWS))

    @property
    def baseline(self) -> float:
        return float(self.output(self.pipeline.preprocessor.finish(self.typical)).mean())

    def of_linear(self, row: Matrix, weights: Floats) -> Floats:
        """Returns the exact values for an output that is linear in the encoded columns."""
        changes = to_dense(row)[0] - to_dense(self.typical.mean(axis=0, dtype=float)).ravel()
        return by_column(self.pipeline, weights * changes)

    def of(self, row: Matrix) -> Floats:
        """Returns each column's value: exact for few columns, and else from a sample of orders. Of
        very many, the least promising change together as one more player, and have no values."""
        n_typical = self.typical.shape[0]
        room = self.n_mixed_rows(self.pipeline) // n_typical
        changes = to_dense(abs(self.typical - row[np.zeros(n_typical, int)]).sum(axis=0)).ravel()
        changed = promising_columns(self.pipeline, changes, len(changes))
        columns = promising_columns(self.pipeline, changes, room)
        values = np.zeros(self.pipeline.preprocessor.n_features)
        if n_players := len(columns) + (len(changed) > len(columns)):
            players = np.full(len(values), n_players - 1)
            players[columns] = np.arange(len(columns))
            find = self._exact if 2**n_players <= room else self._sampled
            values[columns] = find(row, players, n_players, room)[: len(columns)]
        return values

    def _exact(self, row: Matrix, players: Indices, n_players: int, room: int) -> Floats:
        sets, n_typical = np.arange(2**n_players), self.typical.shape[0]
        worth = self._outputs(
            row,
            np.tile(np.arange(n_typical), len(sets)),
            lambda rows, columns: (rows // n_typical) >> players[columns] & 1 == 1,
        )
        worth = worth.reshape(len(sets), n_typical).mean(axis=1)
        has = sets[:, None] >> np.arange(n_players) & 1
        sizes = has.sum(axis=1).clip(0, n_players - 1)
        shares = 1 / (n_players * special.comb(n_players - 1, sizes))
        gains = worth[sets[:, None] | 1 << np.arange(n_players)] - worth[:, None]
        return np.asarray(shares @ gains)

    def _sampled(self, row: Matrix, players: Indices, n_players: int, room: int) -> Floats:
        """Orders come in pairs, one the other reversed, which is exact for any effect of up to two
        columns together."""
        n_typical, n_steps = self.typical.shape[0], n_players + 1
        n_pairs = room // (2 * n_steps)
        ranks = np.random.default_rng(0).random((max(1, n_pairs) * n_typical, n_players)).argsort()
        if n_pairs:
            ranks = np.vstack([ranks, n_players - 1 - ranks])
        worth = self._outputs(
            row,
            (np.arange(len(ranks)) % n_typical).repeat(n_steps),
            lambda rows, columns: ranks[rows // n_steps, players[columns]] < rows % n_steps,
        )
        gains = np.diff(worth.reshape(len(ranks), n_steps))
        return np.asarray(np.take_along_axis(gains, ranks, axis=1).mean(axis=0))

    def _outputs(self, row: Matrix, typical: Indices, takes_row: Choice) -> Floats:
        """Returns the outputs for the row when it is mixed with each of these typical rows."""
        cells = max(self.pipeline.estimator.row_cells, self.typical.size / self.typical.shape[0])

        def output(part: slice) -> Floats:
            others = self.typical[typical[part]]
            copies = row[np.zeros(others.shape[0], int)]
            return self.output(
                mixed(self.pipeline, copies, others, lambda at, of: takes_row(at + part.start, of))
            )

        return np.concatenate(list(map(output, row_chunks(len(typical), cells=cells))))

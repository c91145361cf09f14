"""Explanations by the terms that a decision value is the sum of."""

import math
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from maxmargin.data.checks import require_count
from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse
from maxmargin.data.tables import Data, Table
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.explanation.inspection import check_machine, side_labels
from maxmargin.fitted.decision import KernelFunctions, LinearFunctions
from maxmargin.model import Model
from maxmargin.preprocessing.columns.text import cut_by_text
from maxmargin.preprocessing.instances import plain_row
from maxmargin.runtime.chunks import row_chunks

TermKind: TypeAlias = Literal["support_vectors", "landmarks", "features", "columns"]
Terms: TypeAlias = list[dict[str, Any]]


class Explainer:
    """Lists the largest terms of a decision value: by feature if it is linear, else by vector."""

    kind: TermKind
    max_terms: int
    # The service estimates an answer's time and size from these two.
    rows_predicted = 10  # about so many predictions take as long as one explanation
    values_per_vector = 0.0

    def __init__(self, model: Model, *, top: int, machine: int | None, with_features: bool) -> None:
        require_count("top", top)
        self._model, self._solution = model, model.estimator.solution_
        self._top, self._machine, self._with_features = top, machine, with_features
        # The terms are those of a blend's lead. The other members are in the remainder.
        self._factor = self._solution.all_members[0].weight * model.target_scale.divisor
        self._choose_terms(model)
        if machine is not None:
            check_machine(model, machine)
        if with_features and self.kind in ("features", "columns"):
            raise InvalidInputError(
                "A linear model, or any by columns, is explained by the row's own features, and "
                "not by support vectors: leave the option for their features out.",
                code="invalid_parameter",
            )

    def _choose_terms(self, model: Model) -> None:
        if not model.estimator.machines_:
            raise InvalidInputError(
                f"A {model.estimator.type_name} model has no decision value to take apart. Explain "
                'it with "by": "columns", or ask predict for scores, which are the shares of the '
                "vote.",
                code="not_explainable",
            )
        if isinstance(functions := self._solution.functions, LinearFunctions):
            self.kind, self.max_terms = "features", model.preprocessor.n_features
        else:
            basis, self.max_terms = functions.basis, functions.basis.shape[0]
            self.kind = "support_vectors" if basis is self._solution.vectors else "landmarks"
            self.values_per_vector = basis.size / max(1, self.max_terms)

    def explain(self, data: Data, notices: list[Notice]) -> list[dict[str, Any]]:
        estimator, found, items = self._model.estimator, list[Notice](), []
        width = max(estimator.row_cells, self._model.preprocessor.row_cells)
        for part in cut_by_text(data, row_chunks(data.shape[0], cells=width)):
            items += self._explain_batch(data[part], found)
        self._model.unusual(data, found)
        notices += {notice["detail"]: notice for notice in found}.values()
        return items

    def _explain_batch(self, data: Data, notices: list[Notice]) -> list[dict[str, Any]]:
        model, functions = self._model, self._solution.functions
        shift, divisor, *_ = model.target_scale
        x = model.encode(data, notices)
        prediction = model.target_scale.restore(model.estimator.answer(x))
        assert prediction.decision_values is not None
        machines, items = self._machines(prediction), {}
        intercepts = np.sum([one.intercepts_at(x) for one in self._solution.all_members], axis=0)
        for machine in np.unique(machines).tolist():
            rows = np.flatnonzero(machines == machine)
            if isinstance(functions, LinearFunctions):
                terms = self._feature_terms(machine, x[rows], data[rows])
            else:
                terms = self._vector_terms(functions, machine, self._solution.mapped(x[rows]))
            for row, largest in zip(rows.tolist(), terms, strict=True):
                value = float(prediction.decision_values[row, machine])
                items[row] = {
                    "prediction": prediction.labels.item(row),
                    "machine": machine,
                    **side_labels(model, machine),
                    "decision_value": value,
                    "contributions": largest,
                    "remainder": math.fsum([value, *(-term["contribution"] for term in largest)]),
                    "intercept": float(intercepts[row, machine] * divisor + shift),
                }
        return [items[row] for row in sorted(items)]

    def _machines(self, prediction: Prediction) -> Indices:
        """Picks for each row the winner's own machine, or that between it and the runner-up."""
        estimator, pairs = self._model.estimator, self._solution.pairs
        if self._machine is not None or len(pairs) <= 1:
            return np.full(len(prediction.labels), self._machine or 0)
        assert isinstance(estimator, Classifier)
        assert prediction.scores is not None
        if estimator.is_multilabel_:  # the strongest label, even if the row is not given it
            return np.asarray(prediction.scores.argmax(axis=1))
        winners = np.searchsorted(estimator.classes_, prediction.labels)
        if pairs[0].negative is None:
            return winners
        standing = prediction.scores.copy()
        if prediction.probabilities is not None:
            standing = prediction.probabilities * estimator.class_weight_
        standing[np.arange(len(winners)), winners] = -np.inf
        between = np.zeros((len(estimator.classes_),) * 2, dtype=np.int64)
        positive, negative = self._solution.sides.T
        between[positive, negative] = between[negative, positive] = np.arange(len(pairs))
        return np.asarray(between[winners, standing.argmax(axis=1)])

    def _largest(self, contributions: Floats) -> list[int]:
        order = np.argsort(-np.abs(contributions), kind="stable")[: self._top]
        return [at for at in order.tolist() if contributions[at]]

    def _feature_terms(self, machine: int, x: Matrix, data: Data) -> Iterator[Terms]:
        preprocessor = self._model.preprocessor
        weights = self._solution.dense_weights(slice(machine, machine + 1))[0]
        weights = weights * self._factor
        for row in range(x.shape[0]):
            entries = sparse.csr_array(x[row : row + 1])
            features, terms = entries.indices, weights[entries.indices] * entries.data
            columns, places = np.unique(preprocessor.columns_of(features), return_inverse=True)
            sums = np.bincount(places, terms).astype(np.float64)
            largest = self._largest(sums)
            given = given_values(data, row, columns[largest], preprocessor.names or [])
            yield [
                {
                    "name": preprocessor.name_of(columns[at]),
                    "value": value,
                    "contribution": float(sums[at]),
                    **self._words(
                        data, row, columns[at], features[places == at], terms[places == at]
                    ),
                }
                for at, value in zip(largest, given, strict=True)
            ]

    def _words(
        self, data: Data, row: int, at: int, places: Indices, terms: Floats
    ) -> dict[str, Terms]:
        """Lists the words that make up most of a column's contribution, if its cell is text."""
        preprocessor = self._model.preprocessor
        if not isinstance(data, Table) or at not in preprocessor.encoders:
            return {}
        column = data.columns[preprocessor.name_of(at)]
        places = places - preprocessor.block_start(at)
        shares = list(preprocessor.encoders[at].shares(column, row, places, terms).items())
        largest = (shares[part] for part in self._largest(np.array([share for _, share in shares])))
        words = [{"word": word, "contribution": share} for word, share in largest]
        return {"words": words} if shares else {}

    def _vector_terms(self, functions: KernelFunctions, machine: int, x: Matrix) -> Iterator[Terms]:
        entries = sparse.csr_array(functions.coefficients[machine : machine + 1])
        places, coefficients = entries.indices, entries.data * self._factor
        if not len(places):
            yield from ([] for _ in range(x.shape[0]))
            return
        identity = sparse.eye_array(len(places), format="csr")
        each_vector = KernelFunctions(functions.kernel, functions.basis[places], identity)
        for part in row_chunks(x.shape[0], cells=len(places)):
            each_row = each_vector.expansion(x[part], 1)
            if regions := functions.regions:
                each_row *= regions(x[part])[:, None] == regions.of_basis[places]
            for values in each_row:
                contributions = coefficients * values
                yield [
                    {
                        **self._describe_vector(functions, int(places[at])),
                        "kernel_value": float(values[at]),
                        "coefficient": float(coefficients[at]),
                        "contribution": float(contributions[at]),
                    }
                    for at in self._largest_on_each_side(contributions)
                ]

    def _largest_on_each_side(self, contributions: Floats) -> list[int]:
        """Picks half of the terms from each sign. An odd one goes to the sign of their sum."""
        order = np.argsort(-np.abs(contributions), kind="stable")
        order = order[contributions[order] != 0]
        prevails = (contributions[order] > 0) == (contributions.sum() > 0)
        turns = np.where(prevails, 2 * prevails.cumsum(), 2 * (~prevails).cumsum() + 1)
        return list(order[np.sort(np.argsort(turns)[: self._top])].tolist())

    def _describe_vector(self, functions: KernelFunctions, place: int) -> dict[str, Any]:
        model, labels = self._model, self._model.support_labels
        described: dict[str, Any]
        if self.kind == "landmarks":  # which rows they were is not stored
            described, rows = {"row": None, "label": None, "landmark": place}, functions.basis
        else:
            label = None if labels is None else labels.item(place)
            described = {"row": int(model.support_rows[place]), "label": label}
            rows = model.support_data
        if self._with_features:
            described["features"] = plain_row(rows, place)
        return described


def given_values(data: Data, row: int, columns: Indices, names: list[str]) -> list[Any]:
    if isinstance(data, Table):
        cells = plain_row(data, row)
        return [cells[names[at]] for at in columns]
    if is_sparse(data):  # whose width may be far too great for a dense row
        entries = plain_row(data, row)
        cells = dict(zip(entries["indices"], entries["values"], strict=True))
        return [cells.get(at, 0.0) for at in columns.tolist()]
    return list(plain_row(data[row : row + 1, columns], 0))

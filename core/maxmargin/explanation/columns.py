"""Explanations of any model by a row's columns, as their Shapley values."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.data.tables import Data
from maxmargin.errors import Notice
from maxmargin.estimators.base import Prediction
from maxmargin.estimators.classifier import Classifier
from maxmargin.explanation.inspection import side_labels
from maxmargin.explanation.shapley import Shapley
from maxmargin.explanation.terms import Explainer, given_values
from maxmargin.explanation.typical import N_TYPICAL, typical_of
from maxmargin.model import Model


class ColumnExplainer(Explainer):
    def _choose_terms(self, model: Model) -> None:
        self._typical = typical_of(model)[:N_TYPICAL]
        self.kind, self.max_terms = "columns", model.preprocessor.n_features
        self.rows_predicted = Shapley.n_mixed_rows(model)

    def _explain_batch(self, data: Data, notices: list[Notice]) -> list[dict[str, Any]]:
        model, preprocessor, items = self._model, self._model.preprocessor, []
        x = preprocessor.encode_columns(data, notices)
        prediction = model.target_scale.restore(model.estimator.answer(preprocessor.finish(x)))
        machines = self._machines(prediction).tolist() if self._solution.machines else None
        for row in range(x.shape[0]):
            machine = machines and machines[row]
            if machine is None:
                sides, output = self._vote(prediction.at(slice(row, row + 1)))
            else:
                sides, output = side_labels(model, machine), partial(self._value, machine)
            shapley, one = Shapley(model, self._typical, output), x[row : row + 1]
            if machine is not None and self._solution.is_linear and preprocessor.scale != "unit":
                weights = self._solution.dense_weights(slice(machine, machine + 1))[0]
                values = shapley.of_linear(one, weights * model.target_scale.divisor)
            else:
                values = shapley.of(one)
            largest = self._largest(values)
            given = given_values(data, row, np.array(largest, int), preprocessor.names or [])
            value, baseline = output(preprocessor.finish(one)).item(), shapley.baseline
            terms = [
                {"name": preprocessor.name_of(at), "value": cell, "contribution": values.item(at)}
                for at, cell in zip(largest, given, strict=True)
            ]
            items.append(
                {
                    "prediction": prediction.labels.item(row),
                    "machine": machine,
                    **sides,
                    "decision_value": value,
                    "baseline": baseline,
                    "contributions": terms,
                    "remainder": math.fsum([value, -baseline, *-values[largest]]),
                }
            )
        return items

    def _value(self, machine: int, x: Matrix) -> Floats:
        shift, divisor, *_ = self._model.target_scale
        return self._model.estimator.decision_values(x)[:, machine] * divisor + shift

    def _vote(self, answer: Prediction) -> tuple[dict[str, Any], Callable[[Matrix], Floats]]:
        """For a model without machines, picks two classes and explains half the first's lead."""
        estimator = self._model.estimator
        assert isinstance(estimator, Classifier)
        assert answer.scores is not None
        first, second = np.argsort(-answer.scores[0], kind="stable")[:2].tolist()
        if (positive := estimator.positive_number_) is not None:
            first, second = positive, 1 - positive

        def lead(x: Matrix) -> Floats:
            scores = estimator.answer(x).scores
            assert scores is not None
            return np.asarray(scores[:, first] - scores[:, second]) / 2

        classes = estimator.classes_
        return {"positive": classes.item(first), "negative": classes.item(second)}, lead

"""Classifiers that can add probabilities to their decision values."""

from maxmargin.errors import InvalidInputError
from maxmargin.estimators.classifier import Classifier


class CalibratedClassifier(Classifier):
    """Calibration runs `_fit` on unfitted copies, so a subclass needs only the two parameters."""

    probability: bool
    seed: int

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.probability:
            raise InvalidInputError("probability is not available.", code="invalid_parameter")

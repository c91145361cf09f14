"""The few things that scikit-learn's tools require in its own types. It stays optional."""

import sys
from typing import Any, ClassVar, Self

from maxmargin.data.checks import require_choice
from maxmargin.errors import InvalidInputError

ESTIMATOR_TYPES = {
    "classification": "classifier",
    "regression": "regressor",
    "novelty": "outlier_detector",
}
# What scikit-learn's routers may pass to each method.
METADATA = {
    "fit": ("sample_weight", "monitor"),
    "partial_fit": ("classes", "sample_weight", "monitor"),
    "score": ("sample_weight",),
}


class SklearnTools:
    """An estimator's tags, and its part in metadata routing."""

    task: ClassVar[str]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type=ESTIMATOR_TYPES[self.task],
            target_tags=TargetTags(required=self.task != "novelty"),
            classifier_tags=ClassifierTags() if self.task == "classification" else None,
            regressor_tags=RegressorTags() if self.task == "regression" else None,
            input_tags=InputTags(
                sparse=True, pairwise=getattr(self, "kernel", None) == "precomputed"
            ),
        )

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):  # the name under which `clone` copies it
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in filter(lambda name: hasattr(self, name), METADATA):
            for name in METADATA[method]:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        return self._set_request("fit", aliases)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        return self._set_request("partial_fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        return self._set_request("score", aliases)

    def _set_request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            require_choice(f"The metadata of {method}", name, METADATA[method])
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request = request
        return self


def not_fitted_error(estimator: object) -> Exception:
    message = f"This {type(estimator).__name__} is not fitted yet: call fit first."
    if "sklearn" not in sys.modules:  # then no caller can be catching its class
        return InvalidInputError(message, code="not_fitted")
    from sklearn.exceptions import NotFittedError

    error: Exception = NotFittedError(message)
    return error

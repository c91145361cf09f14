"""Makes a `Model` from a LIBSVM model file, and from the range file of its scaling."""

from dataclasses import replace

from maxmargin.errors import Notice, listed
from maxmargin.exchange.imported_model import build_model, build_scaled
from maxmargin.exchange.libsvm.model_format import (
    CLASSIFIERS,
    KERNEL_TYPES,
    PROBABILITIES_DROPPED,
    parse_model,
)
from maxmargin.exchange.libsvm.scaling import Ranges
from maxmargin.exchange.refusal import invalid_file
from maxmargin.model import Model
from maxmargin.runtime.limits import Limits


def read_model(
    content: bytes,
    limits: Limits,
    index_base: int | None = None,
    n_features: int | None = None,
    range_file: bytes | None = None,
) -> Model:
    if (n_features or 0) > limits.max_features:
        raise invalid_file(
            f"n_features is above {limits.max_features}, the limit that MAXMARGIN_MAX_FEATURES "
            "sets."
        )
    notices, ranges = list[Notice](), None
    if range_file is not None:
        ranges = Ranges.from_text(range_file.decode("utf-8-sig", "replace"), limits.max_features)
    largest = limits.max_classes, limits.max_features
    file = parse_model(content, *largest, notices, index_base, n_features)
    if file.kernel.is_precomputed:
        raise invalid_file(
            "A model with a precomputed kernel holds neither its vectors nor its kernel, so it "
            f"cannot predict from features. Train it with one of {listed(KERNEL_TYPES)}."
        )
    if file.svm_type not in CLASSIFIERS and file.prob_a is not None:
        notices.append(PROBABILITIES_DROPPED)
        file = replace(file, prob_a=None)
    return build_model(file, notices) if ranges is None else build_scaled(file, ranges, notices)

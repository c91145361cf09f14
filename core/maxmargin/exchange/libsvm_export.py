"""Writes a LIBSVM model file, which takes rows as the user has them: scaling is folded in."""

import os
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from maxmargin.data.matrices import Indices, to_dense
from maxmargin.errors import listed
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.imported_estimators import ImportedClassifier
from maxmargin.exchange.libsvm.conversion import ClassOrder, Expansion, libsvm_model_of, refusal
from maxmargin.exchange.libsvm.model_format import (
    MAX_LABEL,
    SVM_TYPES,
    LibsvmModel,
    of_single_class,
    write_model,
)
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.model import Model, require_model
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.preprocessor import Preprocessor

MAX_LOG_ODDS = 750  # beyond which a probability is 0 or 1


def write_libsvm(model: Model, path: str | os.PathLike[str]) -> None:
    """Writes a model file for LIBSVM's `svm-predict`, which then takes rows without scaling.

    A model that the format cannot express raises an error with the code `not_exportable`.
    """
    require_model(model, "write_libsvm")
    write_model(_as_libsvm(model), path)


def _retrain(how: str) -> str:
    return f"Export it as onnx or joblib, or train it {how}"


def _as_libsvm(model: Model) -> LibsvmModel:
    estimator, index_base = model.estimator, model.origin.index_base
    svm_type = {ours: theirs for theirs, ours in SVM_TYPES.items()}.get(estimator.type_name)
    if svm_type is None:
        cause = f"it has the types {listed(SVM_TYPES.values())}, and this is {estimator.type_name}"
        raise refusal(cause, *([] if estimator.machines_ else ["Export it as joblib"]))
    if model.is_multilabel:
        raise refusal("it gives a row one label", "Export it as joblib")
    if isinstance(estimator, ImportedClassifier) and len(estimator.classes_) == 1:
        kernel, label = estimator.solution_.functions.kernel, estimator.classes_.item()
        return of_single_class(svm_type, kernel, label, probability=estimator.softmax_)
    if (solution := estimator.solution_).members or solution.map_before_kernel:
        cause = f"it has no place for {'a blend' if solution.members else 'learned features'}"
        raise refusal(cause, _retrain('with "search": "none", and no feature_learning or blend'))
    if solution.regions:
        raise refusal("it has no place for regions", _retrain("with no region_rows"))
    if model.preprocessor.names is not None:
        columns = model.preprocessor.describe_columns()
        if others := [
            column["name"] for column in columns if column["type"] not in ("numeric", "duration")
        ]:
            cause = f"it takes only numbers, and the columns {listed(others)} are encoded"
            raise refusal(cause, _retrain("with those columns under ignore"))
    for is_used, step in (
        (model.preprocessor.scale in ("quantile", "unit"), f"{model.preprocessor.scale} scaling"),
        (model.target_scale.transform, "target_transform"),
    ):
        if is_used:
            raise refusal(f"it has no place for {step}")
    if model.preprocessor.fences:
        raise refusal("it cannot take extreme cells as missing", _retrain('with "scale": "none"'))
    classes, boundary = None, 0.0
    if isinstance(estimator, Classifier):
        classes, boundary = _class_order(estimator), _boundary(estimator)
    expansion = _unscaled(model)
    expansion = expansion._replace(intercepts=expansion.intercepts - boundary)
    file, _ = libsvm_model_of(svm_type, expansion, classes)
    return file if index_base is None else replace(file, index_base=index_base)


def _class_order(estimator: Classifier) -> ClassOrder:
    if isinstance(estimator, ImportedClassifier) and estimator.calibration_:
        raise refusal("it has no place for scikit-learn's calibration")
    classes, pairs = estimator.classes_, estimator.solution_.pairs
    is_number = classes.dtype.kind in "iuf"
    if not is_number or (classes % 1).any() or np.abs(classes.astype(float)).max() > MAX_LABEL:
        cause = f"its labels are 32-bit whole numbers, and these are {listed(classes.tolist())}"
        raise refusal(cause, _retrain("on numbered classes"))
    if pairs[0].negative is None:
        cause = f'its classes vote in pairs, and this has multiclass "{estimator.multiclass}"'
        raise refusal(cause, _retrain('with multiclass "ovo"'))
    # With sigmoids, LIBSVM would predict the likelier class, whatever the threshold.
    sigmoids = estimator.sigmoids_ if estimator.threshold_ is None else None
    if sigmoids is not None and np.ptp(estimator.class_weight_):
        cause = "these labels follow probability times class weight, and it has no class weights"
        raise refusal(cause, _retrain("without probability or without class_weight"))
    if isinstance(estimator, ImportedClassifier):
        ranks = estimator.ranks_
    else:  # with each machine's positive class first, no sign changes
        ranks = np.bincount(np.array(pairs)[:, 1], minlength=len(classes))
    return ClassOrder(classes[np.argsort(ranks)].astype(np.int64), ranks, pairs, sigmoids)


def _boundary(estimator: Classifier) -> float:
    """Returns the decision value at a stored threshold, which the file must have at 0."""
    threshold, sigmoids = estimator.threshold_, estimator.sigmoids_
    if threshold is None or sigmoids is None:
        return threshold or 0
    log_odds = np.clip(special.logit(threshold), -MAX_LOG_ODDS, MAX_LOG_ODDS)
    return float((log_odds - sigmoids.offsets[0]) / (sigmoids.slopes[0] or 1))


def _indicators_last(preprocessor: Preprocessor) -> tuple[Indices | slice, NumberEncoder]:
    """Returns an order of the encoded features, and their scaling in that order.

    LIBSVM's rows have no missing values. So the missing indicators go last, where a row has zeros.
    """
    numbers, places = preprocessor.numbers, preprocessor.scaled_places
    if not (extra := preprocessor.width - len(places)):
        return slice(len(places)), numbers
    order = np.append(places, np.delete(np.arange(preprocessor.width), places))
    shift = np.pad(numbers.shift, (0, extra))
    return order, NumberEncoder(shift, shift, np.pad(numbers.divisor, (0, extra), "edge"))


def _unscaled(model: Model) -> Expansion:
    """Restates the machines on unscaled rows, and in the target's units."""
    solution, (target_shift, target_divisor, *_) = model.estimator.solution_, model.target_scale
    functions, (order, numbers) = solution.functions, _indicators_last(model.preprocessor)
    intercepts = solution.intercepts * target_divisor + target_shift
    inverse = sparse.diags_array(1 / numbers.divisor, format="csr")
    if isinstance(functions, LinearFunctions):  # each machine's weights are its one vector
        weights = sparse.csr_array(functions.weights)[:, order] @ inverse * target_divisor
        identity = sparse.eye_array(len(intercepts), format="csr")
        return Expansion(
            functions.kernel, weights, identity, intercepts - weights @ numbers.shift, None
        )

    kernel, divisor = functions.kernel, float(numbers.divisor[0])
    if kernel.libsvm_name is None:
        raise refusal(f"it has no {kernel.name} kernel", _retrain('with "search": "none"'))
    vectors = sparse.csr_array(functions.basis, dtype=np.float64)[:, order]
    if kernel.of_distance and (numbers.divisor == divisor).all():
        kernel, vectors = replace(kernel, gamma=kernel.gamma / divisor**2), vectors * divisor
        if numbers.shifts:
            vectors = sparse.csr_array(to_dense(vectors) + numbers.shift)
    elif not kernel.of_distance and not numbers.shifts:
        vectors = vectors @ inverse
    else:
        raise refusal(
            f"it does not scale rows, and {model.preprocessor.scale} scaling of each column cannot "
            f"be folded into the {kernel.name} kernel",
            _retrain('on scaled data with "scale": "none", or with {"divide": N}'),
        )
    coefficients = sparse.csr_array(functions.coefficients) * target_divisor
    is_support = functions.basis is solution.vectors
    classes = getattr(model.estimator, "support_classes_", None) if is_support else None
    return Expansion(kernel, vectors, coefficients, intercepts, classes)

"""Writes a LIBSVM model file, which takes rows as the user has them: scaling is folded in."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from maxmargin.data.matrices import Floats, Indices, Matrix, to_dense
from maxmargin.errors import InvalidInputError, listed
from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.imported_estimators import ImportedClassifier
from maxmargin.exchange.libsvm.layout import (
    MAX_LABEL,
    SVM_TYPES,
    LibsvmModel,
    class_pairs,
    coefficient_column,
    of_single_class,
)
from maxmargin.exchange.refusal import not_exportable
from maxmargin.fitted.decision import LinearFunctions
from maxmargin.fitted.probabilities import Sigmoids
from maxmargin.kernels.families import Kernel
from maxmargin.model import Model, require_model
from maxmargin.preprocessing.numbers import NumberEncoder
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.runtime.files import replacing

USUAL_INDEX_BASE = 1
MAX_CELLS = 1 << 26
MAX_LOG_ODDS = 750  # beyond which a probability is 0 or 1


class _Expansion(NamedTuple):
    """Our machines, on unscaled rows and in the target's units."""

    kernel: Kernel
    vectors: Matrix
    coefficients: Matrix  # sparse, machines by vectors
    intercepts: Floats
    classes: Indices | None  # of the vectors, if they are the support vectors


def write_libsvm(model: Model, path: str | os.PathLike[str]) -> None:
    require_model(model, "write_libsvm")
    write_layout(_lay_out(model), path)


def write_layout(file: LibsvmModel, path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="ascii", newline="\n") as out:
        out.writelines(f"{line}\n" for line in _lines(file))


def _refusal(cause: str, remedy: str = "Export it as onnx or joblib") -> InvalidInputError:
    return not_exportable("LIBSVM's format", cause, remedy)


def _retrain(how: str) -> str:
    return f"Export it as onnx or joblib, or train it {how}"


def _lay_out(model: Model) -> LibsvmModel:
    estimator, index_base = model.estimator, model.origin.index_base
    svm_type = {ours: theirs for theirs, ours in SVM_TYPES.items()}.get(estimator.type_name)
    if svm_type is None:
        cause = f"it has the types {listed(SVM_TYPES.values())}, and this is {estimator.type_name}"
        raise _refusal(cause, *([] if estimator.machines_ else ["Export it as joblib"]))
    if model.is_multilabel:
        raise _refusal("it gives a row one label", "Export it as joblib")
    if isinstance(estimator, ImportedClassifier) and len(estimator.classes_) == 1:
        kernel, label = estimator.solution_.functions.kernel, estimator.classes_.item()
        return of_single_class(svm_type, kernel, label, probability=estimator.softmax_)
    if model.preprocessor.names is not None:
        columns = model.preprocessor.describe_columns()
        if others := [column["name"] for column in columns if column["type"] != "numeric"]:
            cause = f"it takes only numbers, and the columns {listed(others)} are encoded"
            raise _refusal(cause, _retrain("with those columns under ignore"))
    for is_used, step in (
        (model.preprocessor.scale in ("quantile", "unit"), f"{model.preprocessor.scale} scaling"),
        (model.target_scale.log_offset is not None, "target_transform"),
        (estimator.solution_.map_before_kernel, "learned features"),
    ):
        if is_used:
            raise _refusal(f"it has no place for {step}")
    if isinstance(estimator, Classifier):
        _check_classifier(estimator)
    expansion = _unscaled(model)
    if isinstance(estimator, Classifier):
        parts = _by_class(estimator, expansion)
    else:
        coefficients = to_dense(expansion.coefficients).T
        parts = {
            "vectors": expansion.vectors,
            "coefficients": coefficients,
            "rho": -expansion.intercepts,
        }
    base = USUAL_INDEX_BASE if index_base is None else index_base
    return LibsvmModel(svm_type=svm_type, kernel=expansion.kernel, index_base=base, **parts)


def _check_classifier(estimator: Classifier) -> None:
    if isinstance(estimator, ImportedClassifier) and estimator.calibration_:
        raise _refusal("it has no place for scikit-learn's calibration")
    classes = estimator.classes_
    is_number = classes.dtype.kind in "iuf"
    if not is_number or (classes % 1).any() or np.abs(classes.astype(float)).max() > MAX_LABEL:
        cause = f"its labels are 32-bit whole numbers, and these are {listed(classes.tolist())}"
        raise _refusal(cause, _retrain("on numbered classes"))
    if estimator.solution_.pairs[0].negative is None:
        cause = f'its classes vote in pairs, and this has multiclass "{estimator.multiclass}"'
        raise _refusal(cause, _retrain('with multiclass "ovo"'))
    if _sigmoids(estimator) is not None and np.ptp(estimator.class_weight_):
        cause = "these labels follow probability times class weight, and it has no class weights"
        raise _refusal(cause, _retrain("without probability or without class_weight"))


def _sigmoids(estimator: Classifier) -> Sigmoids | None:
    """With them LIBSVM would predict the likelier class, whatever the threshold."""
    return estimator.sigmoids_ if estimator.threshold_ is None else None


def _boundary(estimator: Classifier) -> float:
    """The decision value at a stored threshold, which the file must have at 0."""
    threshold, sigmoids = estimator.threshold_, estimator.sigmoids_
    if threshold is None or sigmoids is None:
        return threshold or 0
    log_odds = np.clip(special.logit(threshold), -MAX_LOG_ODDS, MAX_LOG_ODDS)
    return float((log_odds - sigmoids.offsets[0]) / (sigmoids.slopes[0] or 1))


def _indicators_last(preprocessor: Preprocessor) -> tuple[Indices | slice, NumberEncoder]:
    """An order of the encoded features, and their scaling in it.

    LIBSVM's rows have no missing values, so the indicators of those are features that they lack.
    """
    numbers, places = preprocessor.numbers, preprocessor.scaled_places
    if not (extra := preprocessor.width - len(places)):
        return slice(len(places)), numbers
    order = np.append(places, np.delete(np.arange(preprocessor.width), places))
    shift = np.pad(numbers.shift, (0, extra))
    return order, NumberEncoder(shift, shift, np.pad(numbers.divisor, (0, extra), "edge"))


def _unscaled(model: Model) -> _Expansion:
    solution, (target_shift, target_divisor, _) = model.estimator.solution_, model.target_scale
    functions, (order, numbers) = solution.functions, _indicators_last(model.preprocessor)
    intercepts = solution.intercepts * target_divisor + target_shift
    inverse = sparse.diags_array(1 / numbers.divisor, format="csr")
    if isinstance(functions, LinearFunctions):  # each machine's weights are its one vector
        weights = sparse.csr_array(functions.weights)[:, order] @ inverse * target_divisor
        identity = sparse.eye_array(len(intercepts), format="csr")
        return _Expansion(
            functions.kernel, weights, identity, intercepts - weights @ numbers.shift, None
        )

    kernel, divisor = functions.kernel, float(numbers.divisor[0])
    if kernel.libsvm_name is None:
        raise _refusal(f"it has no {kernel.name} kernel")
    vectors = sparse.csr_array(functions.basis, dtype=np.float64)[:, order]
    if kernel.of_distance and (numbers.divisor == divisor).all():
        kernel, vectors = replace(kernel, gamma=kernel.gamma / divisor**2), vectors * divisor
        if numbers.shifts:
            vectors = sparse.csr_array(to_dense(vectors) + numbers.shift)
    elif not kernel.of_distance and not numbers.shifts:
        vectors = vectors @ inverse
    else:
        raise _refusal(
            f"it does not scale rows, and {model.preprocessor.scale} scaling of each column cannot "
            f"be folded into the {kernel.name} kernel",
            _retrain('on scaled data with "scale": "none", or with {"divide": N}'),
        )
    coefficients = sparse.csr_array(functions.coefficients) * target_divisor
    is_support = functions.basis is solution.vectors
    classes = getattr(model.estimator, "support_classes_", None) if is_support else None
    return _Expansion(kernel, vectors, coefficients, intercepts, classes)


def _ranks(estimator: Classifier) -> Indices:
    """Each class's place in the file. With each positive class first, no sign changes."""
    if isinstance(estimator, ImportedClassifier):
        return estimator.ranks_
    negatives = np.array(estimator.solution_.pairs)[:, 1]
    return np.bincount(negatives, minlength=len(estimator.classes_))


def _by_class(estimator: Classifier, expansion: _Expansion) -> dict[str, Any]:
    ranks = _ranks(estimator)
    positive, negative = ranks[np.array(estimator.solution_.pairs).T]
    first, second = np.minimum(positive, negative), np.maximum(positive, negative)
    signs = np.where(positive == first, 1, -1)
    number_of = {
        pair: n for n, pair in enumerate(zip(first.tolist(), second.tolist(), strict=True))
    }
    order = [number_of[pair] for pair in class_pairs(len(ranks))]

    # A vector serves only the machines of its class, so one without a class goes with each
    # machine's first, and is written once for each class that needs it.
    entries, n_vectors = expansion.coefficients.tocoo(), max(1, expansion.vectors.shape[0])
    machine = entries.row
    side = first[machine] if expansion.classes is None else ranks[expansion.classes[entries.col]]
    rival = first[machine] + second[machine] - side
    lines, line_of = np.unique(side * n_vectors + entries.col, return_inverse=True)
    values_per_line = len(ranks) + expansion.vectors.nnz / n_vectors
    if len(lines) > n_vectors and len(lines) * values_per_line > MAX_CELLS:
        cause = f"with its landmarks repeated for each class, it has over {MAX_CELLS:,} values"
        raise _refusal(cause)
    coefficients = np.zeros((len(lines), len(ranks) - 1))
    coefficients[line_of, coefficient_column(side, rival)] = entries.data * signs[machine]
    parts = {
        "vectors": expansion.vectors[lines % n_vectors],
        "coefficients": coefficients,
        "rho": (-signs * (expansion.intercepts - _boundary(estimator)))[order],
        "labels": estimator.classes_[np.argsort(ranks)].astype(np.int64),
        "class_sizes": np.bincount(lines // n_vectors, minlength=len(ranks)),
    }
    if (sigmoids := _sigmoids(estimator)) is not None:
        parts |= {"prob_a": -sigmoids.slopes[order], "prob_b": (-signs * sigmoids.offsets)[order]}
    return parts


def _lines(file: LibsvmModel) -> Iterator[str]:
    kernel, vectors = file.kernel, file.vectors.sorted_indices()
    yield f"svm_type {file.svm_type}"
    yield f"kernel_type {kernel.libsvm_name or kernel.name}"
    for name in ("degree", "gamma", "coef0"):
        if name in kernel.parameters:
            yield f"{name} {getattr(kernel, name)}"
    yield f"nr_class {file.coefficients.shape[1] + 1}"
    yield f"total_sv {vectors.shape[0]}"
    lists = {
        "rho": file.rho,
        "label": file.labels,
        "probA": file.prob_a,
        "probB": file.prob_b,
        "nr_sv": file.class_sizes,
    }
    for name, values in lists.items():
        if values is not None:
            yield " ".join([name, *map(str, values.tolist())])
    yield "SV"
    for row, coefficients in enumerate(file.coefficients):
        entries = slice(vectors.indptr[row], vectors.indptr[row + 1])
        indices, data = vectors.indices[entries] + file.index_base, vectors.data[entries]
        pairs = map("{}:{}".format, indices.tolist(), data.tolist())
        numbers = (str(value) if value else "0" for value in coefficients.tolist())
        yield " ".join([*numbers, *pairs, ""])  # LIBSVM needs a space after each coefficient

"""Guesses whether a target of whole numbers is a quantity, such as a count, or codes of classes."""

import re

import numpy as np
import scipy  # which loads its slow module `stats` only on first use
from scipy import sparse

from maxmargin.data.matrices import Floats, Indices, Matrix, is_sparse, to_dense
from maxmargin.data.tables import Data, Table
from maxmargin.data.targets import Labels
from maxmargin.errors import Notice, advised
from maxmargin.estimators.base import Task
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.runtime.chunks import chunk_length
from maxmargin.scoring.criteria import REGRESSION_METRICS
from maxmargin.tables.labels import Target
from maxmargin.training.estimator_fields import FIELDS_OF
from maxmargin.training.fields import TrainFields

MAX_GRADES = 10  # values, as ratings and digits have
MAX_CODES = 50  # more values are classes only if they number them one by one
MAX_NUMBERED = 1000
MIN_ROWS_IN_CLASS = 3  # on average
SAMPLE_ROWS, N_SHUFFLES, STANDARD_ERRORS = 2000, 10, 5
UNORDERED_FROM = 0.35  # the squared distance of successive values' rows, against that of any two
RARE_SHARE = 0.02  # of the rows, that have a count's highest value
# These match a name in lower case, with spaces between its words.
CLASS_NAME = re.compile(
    r"(?!.*\bof ).*\b(class(es|e)?|label|categor(y|ie|ia)|code|type|kind|id|group|cluster|segment|"
    r"digit|letter|species|status|state|region|zone|topic|intent|genre|klasse|zip|postcode)s?"
)
QUANTITY_NAME = re.compile(
    r"\b(age|count|cnt|qty|quantity|total|amount|price|cost|salary|duration|children|anzahl|alter|"
    r"edad|(second|minute|hour|day|night|week|month|year)s|(n|num|nb|(number|no) of) \w+)\b"
)
PLURAL = re.compile(
    r".*\b(?!(star|rating|grade|level|result|outcome|target|serie|diabete)s)\w\w+[^aiosu ]s"
)


def guess_task(request: TrainFields, data: Data, target: Target | None) -> Task:
    if target is None or target.labels.dtype.kind not in "iuf":
        return "classification"
    values = np.unique(target.labels)
    if (values % 1).any():
        return "regression"
    if len(values) <= 2 or (len(values) <= MAX_CODES and _is_for_classes(request)):
        return "classification"
    return (
        "regression" if _is_quantity(data, target, str(request.target or "")) else "classification"
    )


def guess_notices(labels: Labels | None, task: Task) -> list[Notice]:
    if labels is None or labels.dtype.kind not in "iuf":
        return []
    if len(values := np.unique(labels)) <= 2 or (values % 1).any():
        return []
    taken, other = ("a quantity", "svc") if task == "regression" else ("classes", "svr")
    cause = f"The target has {len(values)} different whole numbers, which were taken as {taken}."
    remedy = f'If that is wrong, set estimator.type to "{other}".'
    return [advised("task_guessed", cause, remedy, suggested=[other])]


def _is_for_classes(request: TrainFields) -> bool:
    """Tells whether the request sets something that no regression has."""
    search, goal = request.searching, request.goal
    given = request.estimator.model_dump(exclude_none=True) if request.estimator else {}
    metrics = {search and search.metric, goal and (goal.metric or "threshold")} - {None}
    fields = {*given, *(search.varied if search else ())}
    return bool(fields - set(FIELDS_OF["svr"]) or metrics - set(REGRESSION_METRICS))


def _is_quantity(data: Data, target: Target, name: str) -> bool:
    """Asks the column's name, its values, and then whether the rows follow their order."""
    values, counts = np.unique(target.labels, return_counts=True)
    name = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    says_classes = CLASS_NAME.fullmatch(name) is not None
    if not says_classes and (
        QUANTITY_NAME.search(name) or (len(values) > 3 and PLURAL.fullmatch(name))
    ):
        return True
    has_gaps = values[-1] - values[0] >= 2 * len(values)
    if len(values) <= MAX_GRADES and not (has_gaps and counts.max() == 1):
        fades = values[0] == 0 and len(values) > 5 and counts[-1] < RARE_SHARE * counts.sum()
        return bool(fades and not says_classes and _follow_order(data, target))
    are_numbered = values[0] in (0, 1) and values[-1] - values[0] < len(values) <= MAX_NUMBERED
    if len(values) > MAX_CODES and not are_numbered:
        return True
    if says_classes or counts.mean() < MIN_ROWS_IN_CLASS:
        return not says_classes
    if (is_ordered := _follow_order(data, target)) is not None:
        return is_ordered
    return not (are_numbered and len(values) <= MAX_CODES and counts.min() >= counts.mean() / 4)


def _follow_order(data: Data, target: Target) -> bool | None:
    """Tells whether the rows of successive values are alike, or None if the features cannot tell.

    The rows of 17 days resemble those of 18, but the letter 17 is no nearer to 18 than to 3.
    """
    generator = np.random.default_rng(0)
    size = min(SAMPLE_ROWS, max(SAMPLE_ROWS // 4, chunk_length(cells=data.shape[1])))
    sample = np.sort(generator.permutation(len(target.rows))[:size])
    codes = np.unique(target.labels[sample], return_inverse=True)[1]
    if (x := _features(data[target.rows[sample]])) is None or not codes.any():
        return None
    chance = np.array([_distances(x, generator.permutation(codes)) for _ in range(N_SHUFFLES)])
    successive, any_two = excess = _distances(x, codes) - chance.mean(axis=0)
    are_sure = excess > STANDARD_ERRORS * chance.std(axis=0) + 1e-9
    if are_sure[0] and successive > UNORDERED_FROM * any_two:
        return False
    return True if are_sure[1] and successive <= UNORDERED_FROM * any_two else None


def _features(data: Data) -> Matrix | None:
    """Numbers are ranked, so that no long tail decides. Texts would take too long."""
    if not isinstance(data, Table):
        return data if is_sparse(data) else scipy.stats.rankdata(np.nan_to_num(data), axis=0)
    columns = {name: one for name, one in data.columns.items() if not isinstance(one, Texts)}
    if not columns:
        return None
    fitted = Preprocessor.fit(data := Table(columns), np.ones(data.shape[0]), "quantile", [])
    return fitted.transform(data, [])


def _distances(x: Matrix, codes: Indices) -> Floats:
    """Returns the mean squared distance of the centres of successive values, and of any two."""
    counts = np.bincount(codes)
    centres = sparse.csr_array((1 / counts[codes], (codes, np.arange(len(codes))))) @ x
    steps, shares = centres[1:] - centres[:-1], counts / len(codes)
    squares, step_squares = (to_dense((one * one).sum(axis=1)) for one in (centres, steps))
    successive = np.average(step_squares, weights=1 / (1 / counts[1:] + 1 / counts[:-1]))
    return np.array([successive, 2 * (shares @ squares - ((shares @ centres) ** 2).sum())])

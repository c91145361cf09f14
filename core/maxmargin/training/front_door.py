"""`train`, and the other calls that make a model. The service plans its jobs with the same code."""

from collections.abc import Mapping
from typing import Any

from maxmargin.data.fields import validated
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import RUN_PARAMETERS, plain
from maxmargin.io.sources import as_source, as_y, reporting
from maxmargin.model import Model, require_model
from maxmargin.monitor import Monitor
from maxmargin.runtime.limits import Limits
from maxmargin.runtime.progress import showing_progress
from maxmargin.scoring.goals import Goal
from maxmargin.training.fields import FitFields, TrainFields
from maxmargin.training.like import with_defaults, with_lineage
from maxmargin.training.plan import plan_training, plan_update

SECOND_DATASET = "given"  # stands where a request has the id of the data to validate on


def train(
    data: Any,
    y: Any = None,
    *,
    like: Model | None = None,
    reading: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    monitor: Monitor | None = None,
    **fields: Any,
) -> Model:
    """Trains and validates a model. The service gives the same one for the same data and fields.

    Parameters
    ----------
    data
        A file's path, a pandas or polars frame, a matrix, a list of rows, or the result of
        `read_table`.
    y
        A label for each row. For a table, name a column as `target` instead.
    like
        A model whose columns, types and settings are the defaults.
    reading
        The options of `read_table`, for a file or a frame.
    threads
        By default, all the usable CPUs.
    progress
        Whether to draw a progress bar. By default it shows on a terminal and in a notebook.
    monitor
        Lets another thread watch or cancel the training, and keeps its checkpoints.
    **fields
        The fields of a training request, such as `target`, `estimator`, `search` and `seed`.
        `estimator` and `goal` may be objects, and `validation={"dataset": ...}` takes data.
    """
    if like is not None:
        require_model(like, "like")
    with reporting(stacklevel=2) as notices:
        source, second = as_source(data, reading, notices), None
        if isinstance(asked := fields.get("validation"), Mapping) and "dataset" in asked:
            second = as_source(asked["dataset"], reading, notices)
            fields["validation"] = {**asked, "dataset": SECOND_DATASET}
        is_object = isinstance(fields.get("estimator"), Estimator)
        request = with_defaults(
            validated(TrainFields, _as_json(fields)),
            None if like is None else like.describe(),
            None if isinstance(source, list) else source.rules,
            has_y=y is not None,
        )
        if is_object and request.search is None:  # SVC(kernel="rbf") must not leave the kernel open
            request = request.model_copy(update={"search": "none"})
        limits = Limits() if threads is None else validated(Limits, {"threads": threads})
        training = plan_training(source, as_y(y), request, limits, second)
        with showing_progress(monitor := _limited(monitor, request), progress):
            model = with_lineage(training.run(monitor).model, request)
        notices += model.warnings
    return model


def update(model: Model, data: Any, y: Any, fields: dict[str, Any]) -> Model:
    with reporting(stacklevel=3) as notices:
        source = as_source(data, fields.pop("reading", None), notices)
        request = validated(FitFields, plain(fields))
        updated = plan_update(model, source, as_y(y), request).run(_limited(None, request)).model
        notices += updated.warnings
    return updated


def _limited(monitor: Monitor | None, request: FitFields) -> Monitor:
    monitor = monitor or Monitor()
    if request.time_limit_s is not None and monitor.time_limit_s is None:
        monitor.set_time_limit(request.time_limit_s)
    return monitor


def _as_json(fields: dict[str, Any]) -> Any:
    if isinstance(goal := fields.get("goal"), Goal):
        fields["goal"] = goal.stated
    if isinstance(estimator := fields.get("estimator"), Estimator):
        changed = estimator.changed_params()
        kept = {name: value for name, value in changed.items() if name not in RUN_PARAMETERS}
        fields["estimator"] = {"type": estimator.type_name, **kept}
        if changed.keys() & {"seed", "random_state"}:
            fields.setdefault("seed", estimator._seed)
    return plain(fields)

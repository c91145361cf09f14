"""Writes the answer of the route `explain`."""

from maxmargin import Model
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.explanation import Explainer, explainer_for
from maxmargin_service.inference.predictor import read_rows, seconds_per_row
from maxmargin_service.inspection.explain_schemas import ExplainRequest, Explanation
from maxmargin_service.models.resolver import LoadedVersion
from maxmargin_service.offload.lanes import JSON_OBJECT_S, JSON_VALUE_S
from maxmargin_service.offload.reply import Items, Reply, json_reply
from maxmargin_service.web.bodies import Bulky

MAX_CONTRIBUTIONS = 200_000  # in one answer
MAX_FEATURE_VALUES = 5_000_000
ROW_S = 3e-4


def seconds_for(model: Model, asked: ExplainRequest) -> float:
    explainer = _explainer(model, asked)
    n_values = explainer.values_per_vector if asked.include else 0
    listing_s = min(asked.top, explainer.max_terms) * (JSON_OBJECT_S + n_values * JSON_VALUE_S)
    sorting_s = explainer.max_terms * JSON_VALUE_S
    predicting_s = explainer.rows_predicted * seconds_per_row(model, ())
    return len(asked.instances) * (ROW_S + predicting_s + sorting_s + listing_s)


def explain(loaded: LoadedVersion, body: Bulky[ExplainRequest]) -> Reply:
    model, asked, notices = loaded.model, body.parsed(), list[Notice]()
    explainer = _explainer(model, asked)
    items = explainer.explain(read_rows(model, asked.instances, notices), notices)
    return json_reply(
        {
            "model": loaded.name,
            "version": loaded.version,
            "terms": explainer.kind,
            "total": len(items),
            "items": Items(map(Explanation.model_validate, items), at_once=1),
            "warnings": notices,
        }
    )


def _explainer(model: Model, asked: ExplainRequest) -> Explainer:
    explainer = explainer_for(asked.by)(
        model, top=asked.top, machine=asked.machine, with_features=asked.include is not None
    )
    n_contributions = len(asked.instances) * min(asked.top, explainer.max_terms)
    if n_contributions > MAX_CONTRIBUTIONS or (
        asked.include and n_contributions * explainer.values_per_vector > MAX_FEATURE_VALUES
    ):
        raise InvalidInputError(
            f"An answer holds up to {MAX_CONTRIBUTIONS:,} contributions and "
            f"{MAX_FEATURE_VALUES:,} values of their features. Send fewer rows, or lower top."
        )
    return explainer

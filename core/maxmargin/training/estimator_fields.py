"""The `estimator` of a request, made from the library's declarations of the parameters."""

from typing import Any

from pydantic import Field, create_model

from maxmargin.data.fields import Fields
from maxmargin.errors import InvalidInputError, listed, quoted
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.base import Estimator
from maxmargin.estimators.parameters import PARAMETERS, RUN_PARAMETERS, one_of, without_effect
from maxmargin.runtime.limits import Limits

TypeName: Any = one_of(ESTIMATORS)
FIELDS_OF = {
    type_name: [name for name in kind().get_params() if name not in RUN_PARAMETERS]
    for type_name, kind in ESTIMATORS.items()
}


def _types_with(name: str) -> list[str]:
    return [type_name for type_name, fields in FIELDS_OF.items() if name in fields]


def _field(name: str) -> Any:
    default, kind, _, description, only_with, only_for = PARAMETERS[name]
    sentences = [description, f"For {', '.join(_types_with(name))}"]
    if only_with:
        only = f"{only_for} goes only" if only_for else "Only"
        sentences.append(
            f"{only} with {only_with[0]} {' or '.join(map(str, only_with[1])).lower()}"
        )
    if default not in (None, False):
        sentences.append(f"By default {default}")
    return kind | None, Field(None, description=". ".join(sentences))


class TypedFields(Fields):
    type: TypeName | None = Field(
        None, description="By default svr if the target looks like a quantity, else svc"
    )


EstimatorFields = create_model(
    "EstimatorFields",
    __base__=TypedFields,
    __doc__="Null is the same as leaving a field out. One that does not apply is refused.",
    **{name: _field(name) for name in PARAMETERS if name not in RUN_PARAMETERS},
)


def build_estimator(fields: EstimatorFields, type_name: str, limits: Limits) -> Estimator[Any]:
    given = fields.model_dump(exclude={"type"}, exclude_none=True)
    for name in given:
        if name not in FIELDS_OF[type_name]:
            guessed = "" if fields.type else ", which the target suggested"
            raise InvalidInputError(
                f"estimator.{name} is a field of {listed(_types_with(name), 10)}, but not of "
                f"{quoted(type_name)}{guessed}. Its fields are {listed(FIELDS_OF[type_name], 30)}.",
                code="invalid_parameter",
            )
    for name in sorted(without_effect(given) & given.keys()):
        other, values = PARAMETERS[name].only_with or ("", [])
        setting = given.get(other, PARAMETERS[other].default)
        cause, remedy = f"the {other} {quoted(setting)}", f"use {' or '.join(map(str, values))}"
        if setting is True:
            cause, remedy = f"a {other.replace('_', ' ')}", f"leave out {other}"
        raise InvalidInputError(
            f"estimator.{name} has no effect with {cause}. Leave it out, or {remedy}.",
            code="invalid_parameter",
        )
    estimator = ESTIMATORS[type_name](**given)
    return estimator.unfitted_copy(**limits.model_dump(include=set(RUN_PARAMETERS)))

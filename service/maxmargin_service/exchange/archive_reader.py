"""Reads a model in the `maxmargin` format, and tries on it all that the routes will ask of it."""

from pathlib import Path

import orjson

from maxmargin import Model, ModelFileError
from maxmargin.data.fields import validated
from maxmargin.errors import InvalidInputError
from maxmargin.model_file import read_archive, refusing_faults
from maxmargin.preprocessing.columns.text import TextEncoder
from maxmargin.preprocessing.text.embedding import Embedder
from maxmargin.preprocessing.text.sentence_encoder import encoders
from maxmargin.runtime.memory import MB
from maxmargin.training.fields import TrainFields
from maxmargin.training.text_fields import check_encoder
from maxmargin_service.inspection import listings
from maxmargin_service.inspection.curve_schemas import ModelCurves
from maxmargin_service.inspection.schemas import Importance
from maxmargin_service.models.schemas import Score
from maxmargin_service.settings import Settings

FEW = slice(100)


def read_model(path: Path, settings: Settings) -> Model:
    try:
        model = read_archive(path, settings.max_upload_mb * MB)
    except ModelFileError as error:  # which here is the sender's fault, and not the store's
        raise InvalidInputError(error.detail, code=error.code) from None
    n_classes = 0 if model.classes_ is None else len(model.classes_)
    for count, setting in (
        (n_classes * (not model.is_multilabel), "max_classes"),
        (model.preprocessor.n_features, "max_features"),
    ):
        if count > (limit := getattr(settings, setting)):
            raise InvalidInputError(
                f"The model is over MAXMARGIN_{setting.upper()}: it has {count:,}, and the limit "
                f"is {limit:,}.",
                code="invalid_model_file",
            )
    _fetch_encoders(model, settings)
    with refusing_faults():
        _try_out(model)
    return model


def _fetch_encoders(model: Model, settings: Settings) -> None:
    """The file has only a sentence encoder's name and digest."""
    for column in model.preprocessor.encoders.values():
        if isinstance(column, TextEncoder) and isinstance(used := column.features, Embedder):
            check_encoder(used.encoder, settings)
            encoders.source.obtain(used.encoder, used.digest)


def _try_out(model: Model) -> None:
    vectors = model.support_data[:3]
    for data in [model.reader.blank_row(), *([vectors] if all(vectors.shape) else [])]:
        model.apply(data, [])
        model.unusual(data, [])
    if not model.rows_left_out:
        b"".join(listings.support_vectors(model, FEW, with_features=True).content)
    for reply in (
        listings.scores(model.metrics),
        listings.columns(model, range(model.preprocessor.n_features)[FEW]),
        listings.machines(model, range(len(model.estimator.machines_))[FEW]),
        listings.learned_features(model),
    ):
        b"".join(reply.content)
    ModelCurves.model_validate(model.curves)
    if model.importance is not None:
        Importance.model_validate({"total": 0, **model.importance})
    described = model.describe()
    validated(TrainFields, {**(described["settings"] or {}), "tags": described["tags"]})
    if described["validation_score"]:
        Score.model_validate(described["validation_score"])
    if b"\\u0000" in orjson.dumps(described):  # PostgreSQL could not read it back
        raise ValueError("a text in it has a zero byte")

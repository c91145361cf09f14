"""The `text` of a request, and the estimator that suits a model of mostly text."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from maxmargin.data.fields import Fields
from maxmargin.data.tables import Data
from maxmargin.errors import listed
from maxmargin.estimators import ESTIMATORS
from maxmargin.preprocessing.columns.text import is_mostly_text
from maxmargin.preprocessing.text import TextOptions
from maxmargin.preprocessing.text.embedding import Embedding
from maxmargin.preprocessing.text.encoder_files import require_packages, unavailable
from maxmargin.preprocessing.text.tfidf import Tfidf
from maxmargin.runtime.limits import Limits
from maxmargin.training.estimator_fields import FIELDS_OF

KERNEL_FIELDS = {"kernel", "gamma", "degree", "coef0", "n_components"}
Sizes: TypeAlias = Annotated[list[int], Field(min_length=2, max_length=2)] | Literal[False] | None


class TfidfFields(Fields):
    method: Literal["tfidf"]
    word_ngrams: Sizes = Field(None, description="The shortest and the longest, or false for none")
    char_ngrams: Sizes = Field(None, description="Likewise. By default, both suit the texts")
    max_features: int | None = Field(None, description=f"By default {Tfidf.max_features}")


class EmbeddingFields(Fields):
    method: Literal["embedding"]
    encoder: str | None = Field(None, description="One of MAXMARGIN_ENCODERS; by default the first")


TextFields: TypeAlias = (
    Literal["tfidf", "embedding"]
    | Annotated[TfidfFields | EmbeddingFields, Field(discriminator="method")]
)


def text_options(fields: TextFields, limits: Limits) -> TextOptions:
    given = {"method": fields} if isinstance(fields, str) else fields.model_dump(exclude_none=True)
    if given.pop("method") == Tfidf.method:
        return Tfidf(**given)
    check_encoder(encoder := given.get("encoder", limits.encoders[0]), limits)
    return Embedding(encoder)


def check_encoder(encoder: str, limits: Limits) -> None:
    if not limits.allows_encoder(encoder):
        raise unavailable(
            encoder,
            f"is not among those that MAXMARGIN_ENCODERS allows: {listed(limits.encoders)}.",
        )
    require_packages()


def defaults_for_text(data: Data, type_name: str, given: set[str]) -> dict[str, Any]:
    """Returns defaults for the fields not `given`, if a row has more words than other cells."""
    if not is_mostly_text(data):
        return {}
    defaults = {}
    if not given & KERNEL_FIELDS and ESTIMATORS[type_name].task != "novelty":
        defaults["kernel"] = "linear"
    if not given & {"multiclass", "positive_class"}:
        defaults["multiclass"] = "ovr"
    return {name: value for name, value in defaults.items() if name in FIELDS_OF[type_name]}

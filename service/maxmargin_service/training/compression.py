"""The job that makes a small version of a model."""

from fastapi.openapi.models import Example
from pydantic import Field

from maxmargin import Model
from maxmargin.data.fields import Id
from maxmargin.inference.alignment import Signature
from maxmargin.kernels.nystrom import MAX_COMPONENTS
from maxmargin.training.compression import Compression
from maxmargin.training.fields import Tags
from maxmargin_service.backend import Backend
from maxmargin_service.datasets import catalog
from maxmargin_service.jobs.submission import JobRequest

COMPRESS_EXAMPLES: dict[str, Example] = {
    "smaller": {"summary": "After training an example with a kernel", "value": {"n_vectors": 1}}
}


class CompressRequest(JobRequest):
    kind = "compress"

    n_vectors: int = Field(ge=1, le=MAX_COMPONENTS, description="The most vectors to keep")
    dataset: Id | None = Field(
        None, description="Rows to agree on. By default those of training, if they are still there"
    )
    tags: Tags = None


def plan_compression(backend: Backend, model: Model, request: CompressRequest) -> Compression:
    compression = Compression(model, request.n_vectors)
    if request.dataset is not None:
        dataset = catalog.load(backend, request.dataset)
        compression.data = Signature.of_model(model).features_of(dataset, compression.notices)
    return compression

"""The job that makes a small version of a model."""

from fastapi.openapi.models import Example
from pydantic import Field

from maxmargin import Model
from maxmargin.compression import Compression
from maxmargin.kernels.nystrom import MAX_COMPONENTS
from maxmargin_service.backend import Backend
from maxmargin_service.jobs.submission import JobRequest
from maxmargin_service.training.alignment import Layout, features_of
from maxmargin_service.training.schemas import Tags
from maxmargin_service.web.schemas import Id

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
        layout, notices = Layout.of_model(model), compression.notices
        compression.data = features_of(
            layout.load(backend, request.dataset, notices), layout, notices
        )
    return compression

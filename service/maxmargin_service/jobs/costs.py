"""A rough idea of a job's cost, from the size of what it loads. `backfill` goes by it."""

from maxmargin.runtime.memory import MB
from maxmargin_service.backend import Backend
from maxmargin_service.database.tables import DatasetRow, JobRow
from maxmargin_service.datasets import catalog
from maxmargin_service.models import registry

MAX_INPUT_BYTES = 256 * MB  # a trial shares its worker's memory with a long job
BYTES_PER_CELL = 8


def estimate(backend: Backend, job: JobRow, *, n_rows: int, n_bytes: int) -> None:
    """Notes the cost on the job. The counts are those of the rows in the request itself."""
    is_training = job.kind == "train"
    with backend.database.reading() as session:
        datasets = [catalog.get(session, dataset_id) for dataset_id in job.dataset_ids]
        model_bytes = 0 if is_training else registry.version_for_job(session, job).size_bytes
    n_rows += sum(dataset.description["n_rows"] for dataset in datasets)
    n_bytes += sum(_loaded_bytes(backend, dataset) for dataset in datasets)
    job.cost = float(n_bytes * n_rows if is_training else n_bytes)
    job.tried_s = 0 if n_bytes + model_bytes <= MAX_INPUT_BYTES else None


def _loaded_bytes(backend: Backend, dataset: DatasetRow) -> int:
    """A table's file is compressed, and a matrix may be sparse."""
    stored = backend.store.size(dataset.file_key)
    n_cells: int = dataset.description["n_rows"] * dataset.description["n_columns"]
    return stored if dataset.kind == "matrix" else max(stored, BYTES_PER_CELL * n_cells)

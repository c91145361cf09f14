"""Scores a file while its sender waits, and keeps nothing. A predict key may do that."""

import json

from pydantic import Field

from maxmargin import Model, Monitor
from maxmargin.data.fields import validated
from maxmargin.errors import Notice
from maxmargin.inference.fields import ScoreFields
from maxmargin.inference.scored_table import plan_scoring
from maxmargin.inference.table_csv import as_csv
from maxmargin.io.formats import read_file
from maxmargin.io.reading import ReadOptions, Request
from maxmargin_service.backend import Backend
from maxmargin_service.datasets.schemas import MAX_NAME_LENGTH, Format
from maxmargin_service.datasets.upload import Body
from maxmargin_service.offload.reply import Reply, chunks_of
from maxmargin_service.scoring.jobs import write_scores
from maxmargin_service.scoring.schemas import MEDIA_TYPES, TableFormat
from maxmargin_service.web.json_body import parse_json

WARNINGS_HEADER = "Maxmargin-Warnings"
MAX_HEADER_BYTES = 3000  # nginx takes 4 kB of headers by default


class FileQuery(ReadOptions):
    name: str = Field("", max_length=MAX_NAME_LENGTH, description="The file's, if it is the body")
    format: Format | None = Field(None, description="By default it is detected")
    fields: str = Field("{}", description="The fields of `score`, in JSON")
    answer: TableFormat = "csv"


def score_file(backend: Backend, model: Model, query: FileQuery, body: Body) -> Reply:
    """No drift is measured, since its warnings quote the training data's medians."""
    fields, folder = validated(ScoreFields, parse_json(query.fields.encode())), body.path.parent
    with body.opened() as file:
        request = Request(file.path, query, backend.settings, folder)
        dataset = read_file(request, query.format, query.name or file.file_name)
    scoring = plan_scoring(model, dataset, fields)
    model.unusual(scoring.data, scoring.notices)
    write_scores(backend, scoring, path := folder / "scored.parquet", Monitor())
    content = map(str.encode, as_csv(path)) if query.answer == "csv" else chunks_of(path.open("rb"))
    warnings = _header([*scoring.notices, *dataset.warnings])
    return Reply(content, MEDIA_TYPES[query.answer], {WARNINGS_HEADER: warnings})


def _header(notices: list[Notice]) -> str:
    kept = [Notice(code=notice["code"], detail=notice["detail"]) for notice in notices[:50]]
    while len(text := json.dumps(kept).replace("\x7f", "")) > MAX_HEADER_BYTES:
        kept.pop()
    return text

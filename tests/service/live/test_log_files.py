"""The log's files are merged, and bounded by age and size."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from maxmargin.estimators.base import Prediction
from maxmargin_service.backend import Backend
from maxmargin_service.database.migrate import migrate
from maxmargin_service.database.tables import AliasRow, ModelRow, VersionRow, now
from maxmargin_service.inference import counters
from maxmargin_service.inference.recorder import Recorder
from maxmargin_service.inference.traffic import Answered
from maxmargin_service.models import log_files
from maxmargin_service.models.registry import Traffic
from maxmargin_service.models.resolver import Resolver
from maxmargin_service.settings import Settings

VERSION = {"name": "m", "version": 1, "file_key": "", "sha256": "", "size_bytes": 0}


@pytest.fixture
def backend(tmp_path):
    opened = Backend.open(settings := Settings(home=tmp_path))
    migrate(settings.database)
    for row in (ModelRow(name="m", last_version=1), VersionRow(**VERSION, description={})):
        with opened.database.writing() as session:
            session.add(row)
    yield opened
    opened.database.engine.dispose()


def log(backend, number, age=timedelta(), name="m"):
    log_files.append(backend, name, "outcomes", pl.DataFrame({"at": [now() - age], "n": number}))
    log_files.tidy(backend, name, "outcomes")


def logged(backend):
    return sorted(n for part in log_files.read(backend, "m", "outcomes") for n in part["n"])


def test_writers_that_merge_at_once_lose_and_repeat_nothing(backend):
    def write_and_read(number):
        log(backend, number)
        assert (found := logged(backend)).count(number) == 1
        assert len(set(found)) == len(found)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write_and_read, range(70)))
    assert logged(backend) == list(range(70))
    assert len(backend.store.files("logs")) < log_files.FILES_TO_MERGE


def test_the_oldest_rows_go_by_age_and_by_size(backend):
    for days in (100, 4, 3, 2):
        log(backend, days, timedelta(days))
    assert logged(backend) == [2, 3, 4]
    log_files.expire(backend)
    files = backend.store.files("logs")
    assert len(files) == 3
    size = {"prediction_log_mb": 2.5 * backend.store.size(files[0].key) / 2**20}
    log(replace(backend, settings=backend.settings.model_copy(update=size)), 0)
    assert (logged(backend), len(backend.store.files("logs"))) == ([0, 2], 2)


def test_a_deleted_models_rows_are_not_kept(backend):
    log(backend, 1, name="gone")
    assert backend.store.files("logs") == []


def test_rows_that_the_store_cannot_take_are_counted(backend):
    traffic = Traffic(VersionRow(**VERSION), AliasRow(log=True))
    answered = Answered(1, [], Prediction(np.array([0.5, 1.5])), [b"[1]", b"[2]"])
    before = counters.DROPPED.labels("m")._value.get()

    async def answer_twice():
        recorder = Recorder(backend, Resolver(backend))
        (obstacle := backend.settings.storage_folder / "logs").touch()
        recorder.record(traffic, [answered])
        await recorder.flush()
        obstacle.unlink()
        recorder.record(traffic, [answered])
        await recorder.flush()

    asyncio.run(answer_twice())
    assert [len(part) for part in log_files.read(backend, "m", "predictions")] == [2]
    with backend.database.reading() as session:
        assert log_files.count_dropped(session, "m") == 2
    assert counters.DROPPED.labels("m")._value.get() - before == 2

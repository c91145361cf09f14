"""Once a deletion has answered, no file of the home holds what was deleted."""

import random
import re
import sqlite3
import uuid
from contextlib import closing, suppress

import pytest

from maxmargin_service.database import erasure
from maxmargin_service.database.connection import Database
from tests.service.harness import PATIENCE_S, ok

pytestmark = pytest.mark.one_machine


@pytest.fixture
def marker():
    return f"secret{uuid.uuid4().hex}"


def holders(service, marker):
    found = []
    for path in service.home.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            found += [path.name] * (marker.encode() in path.read_bytes())
    return found


def rows_with(marker):
    """Its class has one row, so a warning quotes it."""
    x = [{"size": size, "note": [marker, "plain"][size % 2]} for size in range(21)]
    return {"x": x, "y": ["small"] * 10 + ["large"] * 10 + [marker]}


def upload(service, marker):
    rows = rows_with(marker)
    lines = [f"{x['size']},{x['note']},{y}" for x, y in zip(rows["x"], rows["y"], strict=True)]
    return service.upload("\n".join(["size,note,kind", *lines]))["id"]


def test_a_data_set(service, marker):
    dataset = upload(service, marker)
    assert holders(service, marker)
    ok(service.delete(f"/v1/datasets/{dataset}"), 204)
    assert holders(service, marker) == []


def test_a_version_of_inline_rows_though_its_job_stays(service, marker):
    version = service.train(**rows_with(marker))
    assert marker in str(version.job["warnings"])
    ok(service.delete(version.path), 204)
    assert holders(service, marker) == []
    assert service.job(version.job["id"])["status"] == "succeeded"


def test_a_scored_file_with_its_job(service, marker):
    dataset = upload(service, marker)
    version = service.train(dataset=dataset, target="kind")
    job = version.run("score", dataset=dataset, keep=["note"])
    for path in (version.path, f"/v1/datasets/{dataset}", f"/v1/jobs/{job['id']}"):
        assert holders(service, marker)
        ok(service.delete(path), 204)
    assert holders(service, marker) == []


def test_the_error_of_a_job_on_a_deleted_data_set(service, marker):
    dataset = service.upload(f"size,kind\n1,{marker}\n1,b\n2,b\n3,b")["id"]
    asked = {"estimator": {"kernel": "linear", "hard_margin": True}, "validation": "none"}
    job = ok(service.submit(dataset=dataset, target="kind", wait=PATIENCE_S, **asked))
    assert job["status"] == "failed"
    assert marker in str(job)
    ok(service.delete(f"/v1/datasets/{dataset}"), 204)
    assert holders(service, marker) == []
    assert service.job(job["id"])["error"]["code"] == job["error"]["code"]


@pytest.mark.slow
def test_the_rows_of_a_job_that_no_worker_has_seen(own_service, marker):
    service = own_service.start("--workers", "0")
    job = service.cancel(ok(service.submit(**rows_with(marker)), 202)["id"])
    ok(service.delete(f"/v1/jobs/{job['id']}"), 204)
    assert holders(service, marker) == []


def test_rows_that_moved_between_pages_leave_no_copy(tmp_path):
    database, choices = Database(f"sqlite:///{tmp_path}/db"), random.Random(0)
    with database.writing() as session:
        run, kept = session.connection().exec_driver_sql, []
        run("CREATE TABLE t (id INTEGER PRIMARY KEY, value)")
        for new in range(2000):
            kept.append(new)
            for row in (new, choices.choice(kept[-8:])):
                value = f"<{row}>" + "x" * choices.randint(50, 1200)
                run(
                    "INSERT INTO t VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
                    (row, value),
                )
            if choices.random() < 0.6:
                run("DELETE FROM t WHERE id = ?", (kept.pop(choices.randrange(len(kept))),))
    database.vacuum()
    content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    database.engine.dispose()
    assert set(map(int, re.findall(rb"<(\d+)>", content))) == set(kept)


def test_a_reader_that_stays_puts_off_the_erasure_and_fails_nothing(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(erasure, "READERS_TIMEOUT_S", 0.1)
    file = tmp_path / "db"
    with closing(sqlite3.connect(file)) as writer, closing(sqlite3.connect(file)) as reader:
        writer.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT 'secret' AS value")
        reader.executescript("BEGIN; SELECT * FROM t")
        writer.executescript("DELETE FROM t")
        erasure.Vacuum(file).run()
        assert "until the next clean-up" in caplog.text
        reader.rollback()
        erasure.Vacuum(file).run()
        assert not any(b"secret" in path.read_bytes() for path in tmp_path.iterdir())

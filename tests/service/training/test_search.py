import json
import os
import signal

import numpy as np
import pytest
from sqlalchemy import select

from maxmargin import SVC, Monitor
from maxmargin.data.splits import Folds
from maxmargin.selection.grid import every_combination
from maxmargin_service.database.connection import Database
from maxmargin_service.database.tables import JobRow
from tests.core import oracles
from tests.core.cases import examples, searching
from tests.service.harness import PATIENCE_S, PENGUINS, codes, eventually, npz, ok, problem

X, Y = oracles.classification(1, 60, 3)
SMALL = {"x": X.tolist(), "y": Y.tolist()}


def parts_of(service, job):
    database = Database(service.database_url)
    with database.reading() as session:
        parts = session.scalars(select(JobRow).filter_by(parent_id=job["id"])).all()
    database.engine.dispose()
    return parts


def submit_endless_search(service, **body):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(60_000, 10)).astype(np.float32), random.integers(2, size=60_000)
    dataset = service.upload(npz(x=x, y=y))["id"]
    search = {"grid": {"gamma": [0.1, 0.2, 0.3]}}
    body |= {"dataset": dataset, "estimator": {"C": 1000, "tol": 1e-9}, "search": search}
    return ok(service.submit(**body), 202)


def test_auto_tunes_a_table_with_its_groups_kept_whole(service):
    dataset = service.upload(PENGUINS)["id"]
    validation = {"group": "year"}
    model = service.train(dataset=dataset, target="species", search="auto", validation=validation)
    metrics, estimator = model.get("metrics"), model.get()["estimator"]
    search, scores = metrics["search"], metrics["validation"]
    assert search["best"] == {"C": estimator["C"], "gamma": estimator["gamma"]}
    assert search["metric"] == "macro_f1"  # since the classes are unequal
    assert scores["macro_f1"] == max(trial["validation"] for trial in search["candidates"]) > 0.97
    assert (scores["group"], scores["n_groups"], scores["folds"]) == ("year", 3, 3)
    assert scores["optimistic"]


def test_a_field_is_left_out_of_the_candidates_that_have_no_use_for_it(service):
    grid = {"type": ["svc", "knn"], "kernel": ["linear", "rbf"], "gamma": [0.1, 1], "k": [3, 99]}
    model = service.train(**SMALL, estimator={"C": 2}, search={"grid": grid, "metric": "macro_f1"})
    candidates = model.get("metrics")["search"]["candidates"]
    assert [trial["params"] for trial in candidates if trial["params"]["type"] == "svc"] == [
        {"type": "svc", "kernel": "linear"},
        {"type": "svc", "kernel": "rbf", "gamma": 0.1},
        {"type": "svc", "kernel": "rbf", "gamma": 1},
    ]
    failed = [(trial["params"], trial["error"]["code"]) for trial in candidates if trial["error"]]
    assert failed == [({"type": "knn", "k": 99}, "too_few_rows")]
    assert not parts_of(service, model.job)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"search": "auto", "validation": "none"}, "chooses by validation scores"),
        ({"search": "good"}, "search must"),
        ({"search": {"metric": "acuracy"}}, "is unknown"),
        ({"search": {"metric": "rmse"}}, "another task"),
        ({"search": {"metric": "log_loss"}}, "probability"),
        ({"search": {"grid": {}}}, "is empty"),
        ({"search": {"grid": {"C": []}}}, "must not be empty"),
        ({"search": {"grid": {"gama": [1]}}}, "did you mean 'gamma'"),
        ({"search": {"grid": {"C": [1, "ten"]}}}, "search.grid.C[1]"),
        ({"search": {"grid": {"C": [1, -1]}}}, "C must be"),
        ({"search": {"grid": {"nu": [0.1]}}}, "but not of 'svc'"),
        ({"search": {"grid": {"degree": [2, 3]}}}, "no effect"),
        ({"search": {"grid": {"type": ["svc", "svr"]}}}, "share a task"),
        ({"search": {"grid": {"class_weight": [None, {"cat": 2}]}}}, "not a class"),
        ({"search": {"grid": {"C": [1]}}, "estimator": {"C": 2}}, "fixed in estimator"),
        ({"search": {"grid": {"C": [1] * 40, "gamma": [1] * 40}}}, "MAX_GRID_SIZE"),
        ({"search": "auto", "estimator": {"type": "perceptron"}}, "nothing to tune"),
        ({"search": "auto", "estimator": {"kernel": "linear", "C": 1}}, "fixes 'C'"),
        ({"search": "auto", "estimator": {"type": "one_class"}}, "-1 for outliers"),
    ],
)
def test_what_is_wrong_with_a_search_is_refused_at_submission(service, body, cause):
    assert cause in problem(service.submit(**SMALL, **body))


def test_a_long_search_is_cancelled_as_a_whole_and_its_parts_stay_out_of_sight(service):
    job = submit_endless_search(service)
    assert service.await_fit(job["id"])["progress"]["stage"] == "search"
    assert ok(service.get("/v1/jobs", params={"model": job["model"]}))["total"] == 1
    ok(service.post(f"/v1/jobs/{job['id']}/cancel"))
    assert [part.status for part in parts_of(service, job)] == ["cancelled"] * 3
    service.train(**SMALL)  # so the worker is free
    assert service.job(job["id"])["status"] == "cancelled"


def test_a_time_limit_covers_the_parts_and_still_gives_a_model(service):
    job = submit_endless_search(service, time_limit_s=1)
    job = service.job(job["id"], wait=PATIENCE_S)
    assert job["status"] == "succeeded", job
    assert codes(job) == ["search_cut_short", "not_converged"]


@pytest.mark.slow
def test_workers_share_a_search_which_resumes_after_kill_9_and_ends_as_in_one_process(own_service):
    own_service.settings = {"threads": 1, "max_queued_jobs": 1}
    service = own_service.start("--workers", "2")
    random = np.random.default_rng(0)
    x = random.normal(size=(8400, 2))
    x += 4 * np.sign(x)  # four clusters, far apart: the fits look long, but are quick
    y = x[:, 0] * x[:, 1] > 0
    grid = {"C": [1.0, 4.0], "gamma": [0.5, 1.0, 1.5, 2.0, 2.5, 3.0]}
    body = {"search": {"grid": grid}, "validation": {"folds": 3}}
    job = ok(service.submit(dataset=service.upload(npz(x=x, y=y))["id"], **body), 202)

    def finished():
        return {part.id for part in parts_of(service, job) if part.status == "succeeded"}

    before = eventually(finished)
    for pid in service.pids("worker"):
        os.kill(pid, signal.SIGKILL)
    assert len(finished()) < 6
    other = ok(service.submit(**SMALL), 202)  # waiting parts do not fill the queue
    with service.stream("GET", f"/v1/jobs/{job['id']}/events") as events:
        seen = [json.loads(line[5:]) for line in events.iter_lines() if line.startswith("data:")]
    fractions = [snapshot["progress"]["fraction"] for snapshot in seen]
    assert fractions == sorted(fractions)
    assert fractions[0] > 0
    assert (seen[-1]["status"], seen[-1]["version"], seen[-1]["tries"]) == ("succeeded", 1, 1)
    assert service.job(other["id"], wait=PATIENCE_S)["status"] == "succeeded"
    parts = parts_of(service, job)
    assert len(parts) == 6
    assert {part.attempt for part in parts if part.id in before} == {1}

    alone = searching(
        examples(x, y), SVC(threads=1), candidates=every_combination(grid), validation=Folds(3)
    )
    expected = alone.run(Monitor()).model.metrics["search"]
    assert ok(service.get(f"/v1/models/{job['model']}/metrics"))["search"] == expected
    assert "Traceback" not in service.log

from datetime import timedelta

import pytest

from maxmargin_service.database.tables import JobRow
from maxmargin_service.jobs import time_left
from tests.service.harness import codes, eventually


def test_the_pace_leaves_out_the_time_before_any_progress():
    points = [
        {"seconds": 1, "fraction": 0},
        {"seconds": 20, "fraction": 0},
        {"seconds": 21, "fraction": 0.1},
    ]
    assert time_left.seconds_left(points, 30, 0.25) == pytest.approx(30)
    assert time_left.seconds_left(points[:2], 30, 0) is None
    assert time_left.seconds_left(points, 20.5, 0.1) is None


@pytest.mark.parametrize(
    ("fractions", "request_", "expected"),
    [
        ([0.01], {}, ["long_job"]),
        ([0.01, 0.04], {}, ["long_job"]),
        ([0.01, 0.5], {}, []),
        ([0.04], {}, []),
        ([0.01], {"time_limit_s": 100}, []),
    ],
)
def test_a_long_training_is_warned_of(monkeypatch, fractions, request_, expected):
    job = JobRow(kind="train", request=request_, warnings=[], started_at=timedelta())
    monkeypatch.setattr(time_left, "clock", lambda _: timedelta(seconds=20))
    monkeypatch.setattr(time_left.history, "read", lambda *_: [])
    for fraction in fractions:
        job.progress = {"fraction": fraction}
        time_left.estimate(None, job, spent_s=20)
    assert codes({"warnings": job.warnings}) == expected
    assert all(
        "n_components" in n["detail"] and "time_limit_s" in n["detail"] for n in job.warnings
    )
    assert job.progress["seconds_left"] <= request_.get("time_limit_s", 2000)


def test_waiting_does_not_count_against_the_time_limit(monkeypatch):
    job = JobRow(kind="train", request={"time_limit_s": 100}, warnings=[], started_at=timedelta())
    job.progress = {"fraction": 0.1}
    monkeypatch.setattr(time_left, "clock", lambda _: timedelta(hours=1))
    monkeypatch.setattr(time_left.history, "read", lambda *_: [])
    time_left.estimate(None, job, spent_s=30)
    assert job.progress["seconds_left"] == 70


def test_a_running_job_has_an_estimate_and_an_ended_one_has_none(service):
    job = service.submit_endless()["id"]
    eventually(lambda: service.job(job)["progress"]["seconds_left"])
    service.cancel(job)
    assert service.job(job)["progress"]["seconds_left"] is None

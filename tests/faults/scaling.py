"""The same grid on one worker and on two, with one thread each."""

import time

from tests.faults.servers import until
from tests.faults.stage import Stage, upload_noise
from tests.service.harness import ok

GRID = {"C": [0.3, 1, 3], "gamma": [0.01, 0.015, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15]}
MIN_SPEED_UP = 1.7


def run(stage: Stage) -> str:
    api = stage.machine(workers=0).start()
    dataset = upload_noise(api, 8000, 20)
    seconds = []
    for count in (1, 2):
        stage.worker()
        until(lambda: sum("is ready" in machine.log for machine in stage.machines) == count)  # noqa: B023
        started = time.monotonic()
        job = ok(api.submit(dataset=dataset, search={"grid": GRID}, validation={"folds": 5}), 202)
        while not job["finished_at"]:
            job = api.job(job["id"], wait=60)
        seconds.append(time.monotonic() - started)
        assert job["status"] == "succeeded", job
    one, two = seconds
    result = f"{one:.1f} s on one worker and {two:.1f} s on two: {one / two:.2f} times as fast"
    assert one / two >= MIN_SPEED_UP, result
    return result

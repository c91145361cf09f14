"""Logged predictions on two API machines, which are killed while bad versions are trained."""

import itertools
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
import polars as pl

from tests.faults.servers import until
from tests.faults.stage import Stage
from tests.service.customers import as_csv, customers, point, train
from tests.service.harness import Service, Version, ok

MAX_LOST_S = 5
ROWS, LABELS = customers(seed=3)


def run(stage: Stage) -> str:
    n_kills, chance = 2 if stage.is_short else 20, random.Random(stage.seed)
    stage.worker()
    apis = [stage.machine(workers=0, api_keys="root") for _ in range(2)]
    for api in apis:
        api.headers["Authorization"] = "Bearer root"
        api.start()
    for seed in range(3):
        train(apis[0], "churn", seed)
    shuffled = apis[0].upload(as_csv(ROWS, chance.sample(LABELS, len(LABELS))))["id"]
    canary = {"version": 2, "share": 0.3}
    ok(point(apis[0], "churn", "shop", version=1, canary=canary, shadow=3, log=True))
    key = ok(apis[0].post("/v1/keys", json={"name": "shop", "role": "predict"}), 201)["key"]

    stop, kills, answers = threading.Event(), [], []
    with ThreadPoolExecutor() as threads:
        callers = [threads.submit(_call, *each, key, stop, answers) for each in enumerate(apis)]
        try:
            for _ in range(n_kills):
                machine = chance.randrange(2)
                ok(apis[1 - machine].submit("churn", dataset=shuffled, like="churn"), 202)
                time.sleep(chance.uniform(2, 7))
                os.kill(apis[machine].pids("api")[-1], signal.SIGKILL)
                kills.append((machine, time.monotonic()))
                until(partial(_is_ready, apis[machine]))
        finally:
            stop.set()
        for caller in callers:
            caller.result()

    model = Version(apis[0], "churn")
    until(lambda: len(model.items("versions")) == 3 + n_kills)
    assert [bool(one["held"]) for one in model.items("versions")] == [False] * 3 + [True] * n_kills
    assert {version for *_, version in answers} == {1, 2, 3}
    logged = {number: (machine, at) for number, machine, at, _ in answers if number is not None}
    lost = logged.keys() - _in_log(apis, list(logged))
    ages = [
        min(kill - at for machine, kill in kills if machine == own and kill > at - 0.1)
        for own, at in map(logged.get, lost)
    ]
    assert max(ages, default=0) <= MAX_LOST_S, max(ages)

    ok(apis[0].delete("/v1/keys/shop"), 204)
    time.sleep(1)
    for api in apis:
        assert api.get("/v1/key", headers={"Authorization": f"Bearer {key}"}).status_code == 401
    return (
        f"{len(answers):,} answers through {n_kills} kills, none from {n_kills} held versions; the "
        f"log lost {len(lost):,} rows, at most {max(ages, default=0):.1f} s before a kill"
    )


def _call(machine, api, key, stop, answers):
    """Asks the bare name and the logging alias in turns. A row carries its own number."""
    with httpx.Client(base_url=api.base_url, headers={"Authorization": f"Bearer {key}"}) as client:
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            number = 2 * turn + machine if turn % 2 else None
            body = {
                "instances": [ROWS[turn % len(ROWS)] | {"number": number}],
                "ids": [str(number)],
            }
            with suppress(httpx.TransportError):
                path = f"/v1/models/churn{'' if number is None else '@shop'}/predict"
                version = ok(client.post(path, json=body, timeout=30))["version"]
                answers.append((number, machine, time.monotonic(), version))
            time.sleep(0.005)


def _in_log(apis: list[Service], numbers: list[int]) -> set[int]:
    for api in apis:  # which writes what it still has
        ok(api.get("/v1/models/churn/live"))
    api = apis[0]
    ok(api.post("/v1/models/churn/outcomes", json={"ids": numbers, "y": ["no"] * len(numbers)}))
    dataset = ok(api.post("/v1/models/churn/log"), 201)["id"]
    scored = Version(api, "churn").result("score", dataset=dataset, keep=["number"])
    return set(pl.read_csv(scored.content)["number"])


def _is_ready(api: Service) -> bool:
    with suppress(httpx.TransportError):
        return api.get("/health/ready").is_success
    return False

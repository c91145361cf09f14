"""Jobs of every kind, each with the answer that it gave while nothing was broken."""

import random
import time
from collections import defaultdict
from typing import Any

import httpx
import numpy as np

from tests.faults.servers import until
from tests.service.harness import TWO_POINTS, Service, Version, npz, ok

WEIGHTS = {
    "inline": 3,
    "binary": 3,
    "multiclass": 3,
    "search": 1,
    "default": 1,
    "update": 4,
    "score": 2,
    "evaluate": 2,
    "cancelled": 1,
}
N_MODELS = 5  # for each kind, so that jobs contend for version numbers
ONLINE = {"kernel": "linear", "solver": "sgd"}
TOLERANCE = 0.02  # a resumed fit meets the same `tol` by another path


class Workload:
    def __init__(self, service: Service) -> None:
        """The service must have a worker, and nothing must break meanwhile."""
        generator = np.random.default_rng(0)
        x = generator.normal(size=(3000, 10)).astype(np.float32)
        noisy = x[:, 0] + 2 * generator.normal(size=len(x))
        binary, classes, few = (
            {
                "dataset": service.upload(npz(x=x[:n_rows], y=np.digitize(noisy[:n_rows], ends)))[
                    "id"
                ]
            }
            for n_rows, ends in ((3000, [0]), (1500, [-1, 0, 1]), (400, [0]))
        )
        grid = {"grid": {"gamma": [0.03, 0.3]}}
        self._rows, self._few = x[:20].tolist(), few
        self._trainings: dict[str, dict[str, Any]] = {
            "inline": {"x": [[0] * 10, [1] * 10], "y": TWO_POINTS["y"]},
            "binary": {**binary, "estimator": {"C": 30}, "validation": "none"},
            "multiclass": {**classes, "estimator": {"C": 10}, "validation": {"folds": 3}},
            "search": {**few, "search": grid, "validation": {"folds": 2}},
            "default": {**few, "search": None},
        }
        self._values = {
            kind: service.train(f"reference-{kind}", **body).values(self._rows)
            for kind, body in self._trainings.items()
        }
        self._trainings["cancelled"] = {**binary, "estimator": {"C": 1e7, "tol": 1e-12}}
        applied = Version(service, "reference-search")
        self._results = {kind: applied.result(kind, **few).text for kind in ("score", "evaluate")}
        for number in range(N_MODELS):
            service.train(f"update-{number}", **few, estimator=ONLINE, validation="none")
        self._n_earlier = ok(service.get("/v1/jobs"))["total"]
        self.accepted: dict[str, str] = {}  # the kind of each job

    def submit(self, apis: list[Service], seed: str) -> None:
        """As a careful client would: again and again, under one key, until it is accepted."""
        chance = random.Random(seed)
        (kind,) = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        name = f"{kind}-{chance.randrange(N_MODELS)}"
        path = f"{name}/train" if kind in self._trainings else f"reference-search/{kind}"
        path = f"{name}@latest/update" if kind == "update" else path
        body, key = self._trainings.get(kind, self._few), {"Idempotency-Key": seed}
        job = insist(apis, "POST", f"/v1/models/{path}", json=body, headers=key)
        self.accepted[job["id"]] = kind
        if kind == "cancelled":
            time.sleep(chance.uniform(0, 2))
            insist(apis, "POST", f"/v1/jobs/{job['id']}/cancel")

    def verify(self, api: Service) -> str:
        jobs = [api.job(job_id) for job_id in self.accepted]
        assert ok(api.get("/v1/jobs"))["total"] == self._n_earlier + len(jobs)
        made = defaultdict(list)
        for job in sorted(jobs, key=lambda job: job["created_at"]):
            kind = self.accepted[job["id"]]
            assert job["status"] == ("cancelled" if kind == "cancelled" else "succeeded"), job
            if kind in self._results:
                assert api.get(f"/v1/jobs/{job['id']}/result").text == self._results[kind], job
            elif kind == "cancelled":
                assert api.get(f"/v1/models/{job['model']}").status_code == 404, job
            else:
                made[job["model"]].append(job)
        for name, makers in made.items():
            self._verify_versions(api, name, makers)
        deaths = [job["tries"] - 1 for job in jobs if job["tries"] > 1]
        return (
            f"{len(jobs):,} jobs made {sum(map(len, made.values())):,} versions; {len(deaths):,} "
            f"of them lost a worker, {sum(deaths):,} times in all"
        )

    def _verify_versions(self, api: Service, name: str, makers: list[dict[str, Any]]) -> None:
        versions = Version(api, name).items("versions")
        assert [version["version"] for version in versions] == list(range(1, len(versions) + 1))
        if (kind := name.partition("-")[0]) == "update":
            versions = versions[1:]
            assert all(version["continues"] == version["version"] - 1 for version in versions)
        else:
            makers = sorted(makers, key=lambda job: job["version"])
        registered = [(version["job"], version["version"]) for version in versions]
        assert registered == [(job["id"], job["version"]) for job in makers], name
        for job in makers:
            values = Version(api, f"{name}@{job['version']}").values(self._rows)
            assert np.allclose(values, self._values.get(kind, values), atol=TOLERANCE), job


def insist(apis: list[Service], method: str, path: str, **options: Any) -> Any:
    """The first answer that is no outage, which must be a success."""

    def ask() -> httpx.Response | None:
        try:
            response: httpx.Response = random.choice(apis).request(method, path, **options)
        except httpx.TransportError:
            return None
        return None if response.status_code == 503 else response

    response = until(ask, 300)
    assert response.is_success, response.text
    return response.json()

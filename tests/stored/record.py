"""Records what this release stores, for `test_stored_homes.py` to open in every later one.

    python -m tests.stored.record NAME

Run it when a stored format changes, and never change or delete an earlier recording.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from maxmargin.estimators import ESTIMATORS
from tests.service.customers import point
from tests.service.harness import PATIENCE_S, TWO_POINTS, Service, Version, npz, ok
from tests.stored.samples import WRITTEN

X = np.random.default_rng(0).normal(size=(24, 2)).round(2)
TABLE = "day,size,colour,weight,kind\n" + "".join(
    f"2024-{1 + n % 12:02}-{1 + n},{a},{('red', 'blue', '')[n % 3]},{a * 3 + b:.2f},"
    f"{'up' if a > 0.3 else 'level' if a > -0.3 else 'down'}\n"
    for n, (a, b) in enumerate(X)
)
LIBSVM = "".join(f"{int(a > 0)} 1:{a} 3:{b}\n" for a, b in X)
ROW = {"day": "2024-06-01", "size": 0.5, "colour": "red", "weight": None, "kind": "up"}
VARIANTS = {
    "probability": {"probability": True},
    "sgd": {"kernel": "linear", "solver": "sgd"},
    "joint": {"kernel": "linear", "multiclass": "weston_watkins"},
    "nystrom": {"n_components": 6},
}


def fill(service):
    """Returns a row for each model."""
    table = service.upload(TABLE)["id"]
    for name, estimator in ({name: {"type": name} for name in ESTIMATORS} | VARIANTS).items():
        is_regressor = ESTIMATORS[estimator.get("type", "svc")].task == "regression"
        target = "weight" if is_regressor else "kind"
        service.train(name, dataset=table, target=target, estimator=estimator, validation="none")
    rows = dict.fromkeys([*ESTIMATORS, *VARIANTS], ROW)
    service.train("dense", dataset=service.upload(npz(x=X, y=X[:, 0] > 0))["id"], search="auto")
    sparse = service.train("sparse", dataset=service.upload(LIBSVM)["id"])
    ok(service.put("/v1/models/sparse/aliases/production", json={"version": 1}))
    exported = service.get(f"{sparse.path}/export?format=libsvm").content
    ok(service.post("/v1/models/imported/import?format=libsvm", content=exported), 201)
    notes = [{"note": f"{'up' if a > 0 else 'down'} on day {n}"} for n, (a, _) in enumerate(X)]
    service.train("text", x=notes, y=[np.flatnonzero(row > 0).tolist() for row in X])
    service.train(
        "precomputed",
        x=(X @ X.T).tolist(),
        y=(X[:, 0] > 0).tolist(),
        estimator={"kernel": "precomputed"},
    )
    service.upload("\n".join(",".join(f"{letter}{at}" for at in range(300)) for letter in "abc"))
    learned = {
        "scale": "quantile",
        "estimator": {"feature_learning": "full"},
        "target_transform": "log",
    }
    service.train("learned", x=X.tolist(), y=np.exp(X[:, 0]).tolist(), **learned)
    goal = {"costs": {"false_positive": 1, "false_negative": 9}}
    service.train("goal", x=X.tolist(), y=(X[:, 0] > 0.5).tolist(), goal=goal, tags={"a": "b"})
    rows["goal"] = [0.4, 1]
    curved = {"kernel": "laplacian", "feature_learning": "curves", "loss": "squared_hinge"}
    blend = {"blend": [{"weight": 0.3, "kernel": "matern"}]}
    service.train("blend", dataset=table, target="kind", estimator=curved | blend)
    service.train("default", dataset=table, target="kind", default=True)
    service.train("root", x=X.tolist(), y=(X[:, 0] ** 2).tolist(), target_transform="sqrt")
    rows |= {"blend": ROW, "default": ROW, "root": [0.5, 1]}
    many = np.random.default_rng(0).normal(size=(210, 2)).round(2)
    local = {"estimator": {"region_rows": 100}, "validation": "none"}
    service.train("regions", x=many.tolist(), y=(many.sum(axis=1) > 0).tolist(), **local)
    written = [
        row | {"size": a if at else -999}
        for at, (row, (a, _)) in enumerate(zip(WRITTEN, X, strict=False))
    ]
    service.train("written", dataset=service.upload(json.dumps(written))["id"], target="y")
    rows |= {"regions": [0.5, 1], "written": written[0]}
    service.upload("1,2 1:1\n2 1:2\n")
    rows |= {"learned": [0.5, 1], "text": "up today", "precomputed": (X @ X[0]).tolist()}
    return rows | {"dense": [0.5, 1], "sparse": "1:0.5 3:1", "imported": "1:0.5 3:1"}


def fill_traffic(service, row):
    """Adds a held version, an alias that logs, an outcome and a key."""
    service.train("goal", x=X[:, :1].tolist(), y=(X[:, 0] > 0.5).tolist(), like="goal")
    ok(point(service, "goal", "shop", version=1, shadow=2, log=True))
    ok(Version(service, "goal@shop").ask([row], ids=["a"]))
    ok(service.post("/v1/models/goal/outcomes", json={"ids": ["a"], "y": [True]}))
    key = ok(service.post("/v1/keys", json={"name": "shop", "role": "predict"}), 201)["key"]
    return {"live": Version(service, "goal").items("live"), "key": key}


def record(name):
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder) / "home") as service:
        try:
            rows = fill(service.start())
            answers = {
                model: ok(service.post(f"/v1/models/{model}/predict", json={"instances": [row]}))
                for model, row in rows.items()
            }
            extras = fill_traffic(service, rows["goal"])
            service.kill()
            queued = ok(service.start("--workers", "0").submit("queued", **TWO_POINTS), 202)
            service.supervisor.terminate()
            service.supervisor.wait(PATIENCE_S)
        finally:
            service.kill()
        expected = {"rows": rows, "answers": answers, "queued": queued["id"], **extras}
        (service.home / "expected.json").write_text(json.dumps(expected))
        shutil.rmtree(service.home / "metrics", ignore_errors=True)
        (service.home / "maxmargin.db-reserve").unlink()  # only spare room, which a start makes
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "x:xz") as archive:
            archive.add(service.home, "home")


if __name__ == "__main__":
    record(sys.argv[1])

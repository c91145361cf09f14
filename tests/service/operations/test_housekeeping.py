import os

import pytest

from tests.service.harness import TWO_POINTS, eventually, npz, ok, problem


@pytest.mark.one_machine
@pytest.mark.slow
def test_old_jobs_and_orphans_go_but_never_from_another_databases_store(own_service):
    service = own_service.start()
    dataset = service.upload(npz(**TWO_POINTS))["id"]
    version = service.train(dataset=dataset)
    scored = version.run("score", dataset=dataset)
    store = service.home / "store"
    (store / "models/orphan.joblib").touch()
    (store / "scratch/abandoned").mkdir()
    for path in store.glob("*/*"):
        os.utime(path, (0, 0))
    (store / "models/being-registered.joblib").touch()
    before = set(store.glob("[dmr]*/*"))

    service.settings = {"database_url": f"sqlite:///{service.home / 'other.db'}"}
    service.spawn("worker")
    eventually(lambda: "belongs to another database" in service.log)
    assert set(store.glob("[dmr]*/*")) == before

    service.settings = {"job_retention_days": 1e-9}
    service.spawn("worker")
    eventually(lambda: "Cleaned up 2 old job(s) and 1 orphaned file(s)" in service.log)
    gone = {path.name for path in before - set(store.glob("*/*"))}
    assert gone == {"orphan.joblib", f"{scored['id']}-1.parquet"}
    assert not (store / "scratch/abandoned").exists()
    problem(service.get(f"/v1/jobs/{scored['id']}/result"), 404, "job_not_found")
    assert ok(version.ask([[2, 2]]))["predictions"] == [1]
    assert "Traceback" not in service.log

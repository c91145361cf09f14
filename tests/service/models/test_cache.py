import pytest

from tests.service.harness import TWO_POINTS, problem


@pytest.mark.one_machine
def test_only_a_model_that_has_loaded_evicts_another(own_service):
    own_service.settings = {"model_cache_mb": 0.001}  # so that it holds one model
    service = own_service.start()
    loaded, damaged, healthy = (service.train(**TWO_POINTS) for _ in range(3))
    assert loaded.predict([[1, 1]]) == [-1]
    for version in loaded, damaged:
        [path] = service.home.glob(f"store/models/{version.job['id']}*")
        path.unlink()

    problem(damaged.ask([[1, 1]]), 500, "model_damaged")
    assert loaded.predict([[1, 1]]) == [-1]
    assert healthy.predict([[1, 1]]) == [-1]
    problem(loaded.ask([[1, 1]]), 500, "model_damaged")

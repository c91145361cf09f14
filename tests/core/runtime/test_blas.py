from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from maxmargin.estimators.rvm import RVR
from maxmargin.runtime.blas import serial_blas
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks
from tests.core.cases import Watcher, regression


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_come_in_order():
    parts = map_chunks(lambda part: list(range(20))[part], chunks(20, 3, start=2), threads=4)
    assert [number for part in parts for number in part] == list(range(2, 20))


@pytest.fixture
def two_blas_threads():
    before = threadpool_limits(2, "blas")
    with threadpool_limits(2, "blas"):
        pass  # so that this thread holds no claim on the limit
    try:
        if blas_threads() != {2}:
            pytest.skip("This BLAS cannot be given two threads.")
        yield
    finally:
        with before:
            pass


@pytest.mark.usefixtures("two_blas_threads")
def test_blas_stays_serial_until_the_last_user_leaves():
    first, second = serial_blas(), serial_blas()
    with ThreadPoolExecutor(1) as other_thread:
        first.__enter__()
        other_thread.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        other_thread.submit(second.__exit__, None, None, None).result()
    assert blas_threads() == {2}


@pytest.mark.usefixtures("two_blas_threads")
def test_a_fits_own_threads_get_serial_blas_under_a_callers_limit():
    seen = []
    with threadpool_limits(2, "blas"):
        RVR().fit(*regression(0, 30, 2), monitor=Watcher(1, lambda _: seen.append(blas_threads())))
    assert seen[-1] == {1}

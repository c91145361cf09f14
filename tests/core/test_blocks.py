import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from maxmargin.blocks import map_blocks, serial_blas, stretches


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_come_in_order():
    parts = map_blocks(lambda part: list(range(20))[part], stretches(20, 3, start=2), threads=4)
    assert [number for part in parts for number in part] == list(range(2, 20))


def test_blas_stays_serial_until_the_last_user_leaves():
    if not blas_threads():
        pytest.skip("This BLAS has no thread control.")
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), serial_blas(), serial_blas()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == before

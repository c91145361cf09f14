import threading

import pytest

from maxmargin.errors import CancelledError
from maxmargin.monitor import Monitor
from maxmargin.runtime.chunks import chunks
from maxmargin.runtime.threads import map_chunks, parallel_for


@pytest.mark.parametrize(("n_items", "threads"), [(0, 2), (1, 4), (20, 1), (20, 3)])
def test_each_item_is_worked_on_once(n_items, threads):
    done = []
    parallel_for(lambda item, pool: done.append(item), range(n_items), threads, Monitor())
    assert sorted(done) == list(range(n_items))


def test_an_error_stops_the_others_and_is_the_one_raised():
    monitor, both_started = Monitor(), threading.Barrier(2, timeout=30)

    def work(item, pool):
        both_started.wait()
        if item:
            raise KeyError(item)
        while True:
            monitor.raise_if_cancelled()

    with pytest.raises(KeyError):
        parallel_for(work, range(2), 2, monitor)
    assert not monitor.stop_flag[0]


def test_a_cancel_skips_the_items_left_and_stays_in_force():
    monitor, done = Monitor(), []

    def work(item, pool):
        done.append(item)
        monitor.cancel()

    with pytest.raises(CancelledError):
        parallel_for(work, range(5), 1, monitor)
    assert done == [0]
    assert monitor.stop_flag[0]


@pytest.mark.parametrize("granted", [0, 1, 3])
def test_the_threads_that_start_do_all_the_work_and_end(monkeypatch, granted):
    started, start = [], threading.Thread.start

    def start_a_few(thread):
        if len(started) == granted:
            raise RuntimeError("can't start new thread")
        started.append(thread)
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_a_few)
    assert parallel_for(lambda item, pool: -item, range(9), 8, Monitor()) == list(range(0, -9, -1))
    started.clear()
    assert map_chunks(lambda chunk: chunk.start, chunks(9, 2), 8) == [0, 2, 4, 6, 8]
    assert not any(thread.is_alive() for thread in started)

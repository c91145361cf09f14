import threading

import pytest

from maxmargin.errors import CancelledError
from maxmargin.monitor import Monitor
from maxmargin.parallel import side_by_side


@pytest.mark.parametrize(("n_items", "threads"), [(0, 2), (1, 4), (20, 1), (20, 3)])
def test_each_item_is_worked_on_once(n_items, threads):
    done = []
    side_by_side(lambda item, team: done.append(item), range(n_items), threads, Monitor())
    assert sorted(done) == list(range(n_items))


def test_an_error_stops_the_others_and_is_the_one_raised():
    monitor, both_started = Monitor(), threading.Barrier(2, timeout=30)

    def work(item, team):
        both_started.wait()
        if item:
            raise KeyError(item)
        while True:
            monitor.raise_if_cancelled()

    with pytest.raises(KeyError):
        side_by_side(work, range(2), 2, monitor)
    assert not monitor.stop_flag[0]


def test_a_cancel_skips_the_items_left_and_stays_in_force():
    monitor, done = Monitor(), []

    def work(item, team):
        done.append(item)
        monitor.cancel()

    with pytest.raises(CancelledError):
        side_by_side(work, range(5), 1, monitor)
    assert done == [0]
    assert monitor.stop_flag[0]

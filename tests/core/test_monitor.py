import pytest

from maxmargin.errors import CancelledError
from maxmargin.monitor import Monitor, Progress


def test_progress_spans_its_stage_and_never_goes_back():
    monitor = Monitor()
    assert monitor.progress == Progress("prepare", 0, 0, None)
    monitor.begin_stage("validate", 0.5, 1.0)
    monitor.begin_fit(2)
    monitor.report(0, 0.25, 10, 0.3)
    monitor.report(1, 0.75, 5, 0.1)
    assert monitor.progress == Progress("validate", 0.75, 15, 0.3)
    monitor.report(1, 0.0, 6, 0.9)
    assert monitor.progress == Progress("validate", 0.75, 16, 0.9)


def test_no_stage_begins_after_a_cancel():
    monitor = Monitor()
    monitor.cancel()
    monitor.resume()
    with pytest.raises(CancelledError):
        monitor.begin_stage("fit", 0, 1)

import numpy as np

from maxmargin_service.jobs.history import MAX_POINTS, extended


def test_a_long_history_stays_short_and_covers_the_whole_job():
    points = []
    for tick in range(1, 100_000):
        points = extended(points, {"seconds": tick / 10})
        assert len(points) <= MAX_POINTS
    seconds = [point["seconds"] for point in points]
    assert seconds[0] == 0.1
    assert np.diff([*seconds, 10_000]).max() < 200

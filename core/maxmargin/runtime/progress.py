"""Progress bars with the time left, on a terminal and in a notebook."""

import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from maxmargin.monitor import Monitor

DELAY_S = 0.5  # so that quick work draws nothing
REDRAW_S = 0.1
JOB_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


def is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def upload_bar(size: int, *, shown: bool) -> Any:
    return _bar(shown, desc="upload", total=size, unit="B", unit_scale=True)


def job_bar(*, shown: bool) -> Any:
    return _bar(shown, desc="queued", total=1, bar_format=JOB_FORMAT, miniters=0)


def _bar(shown: bool, **options: Any) -> Any:
    return tqdm(disable=not shown, leave=False, delay=DELAY_S, mininterval=REDRAW_S, **options)


@contextmanager
def showing_progress(monitor: Monitor, shown: bool | None) -> Iterator[None]:
    """Draws from another thread, so that Ctrl-C reaches the work. None draws if someone watches."""
    if not (is_watched() if shown is None else shown):
        yield
        return
    done = threading.Event()

    def draw() -> None:
        while not done.wait(REDRAW_S):
            (stage, fraction, *_), elapsed = monitor.progress, bar.format_dict["elapsed"]
            left = elapsed * (1 - fraction) / fraction if fraction else math.inf
            show_stage(bar, stage, fraction, min(left, monitor.seconds_left))

    with job_bar(shown=True) as bar:
        (painter := threading.Thread(target=draw, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            painter.join()


def show_stage(bar: Any, stage: str, fraction: float, seconds_left: float | None) -> None:
    is_known = seconds_left is not None and seconds_left < math.inf
    left = tqdm.format_interval(max(0, seconds_left or 0)) if is_known else "?"
    bar.set_postfix_str(f"{left} left", refresh=False)
    bar.set_description_str(stage, refresh=False)
    bar.update(min(1, fraction) - bar.n)

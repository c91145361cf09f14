"""Progress bars with the time left, on a terminal and in a notebook."""

import sys
from typing import Any

from tqdm import tqdm

DELAY_S = 0.5  # so that quick work draws nothing
JOB_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"


def is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def upload_bar(size: int, *, shown: bool) -> Any:
    return _bar(shown, desc="upload", total=size, unit="B", unit_scale=True)


def job_bar(*, shown: bool) -> Any:
    return _bar(shown, desc="queued", total=1, bar_format=JOB_FORMAT, smoothing=0, miniters=0)


def _bar(shown: bool, **options: Any) -> Any:
    return tqdm(disable=not shown, leave=False, delay=DELAY_S, **options)

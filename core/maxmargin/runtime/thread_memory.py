"""Memory that each thread uses again, which spares the page faults of fresh memory."""

import threading

import numpy as np
from numpy.typing import NDArray


class ThreadMemory(threading.local):
    def __init__(self) -> None:
        self._bytes = np.empty(0, np.uint8)

    def take(self, size: int) -> NDArray[np.uint8]:
        """Returns memory that replaces what this thread took before. Untouched pages are free."""
        if len(self._bytes) < size:
            self._bytes = np.empty(size, np.uint8)
        return self._bytes[:size]

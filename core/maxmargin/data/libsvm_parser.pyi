import numpy as np
from numpy.typing import NDArray

class LineError(Exception):
    line: int
    token: str
    fault: str

def parse(
    text: bytes, largest_index: int
) -> tuple[
    NDArray[np.float64],
    NDArray[np.int64],
    NDArray[np.int64],
    NDArray[np.int32],
    NDArray[np.float64],
    dict[int, list[float]],
]: ...

"""Each lane has its own limit of children and its own queue. Work in no lane runs on a thread."""

from enum import Enum

# Rough costs, which only have to tell milliseconds from seconds.
PARSE_BYTE_S = 3e-8
MULTIPLY_ADD_S = 1e-11
ARRAY_CELL_S = 1e-8
JSON_VALUE_S = 1e-7
JSON_OBJECT_S = 2e-5  # one that passes through a schema

MAX_THREAD_S = 0.02
MAX_SHORT_S = 0.25


class Lane(Enum):
    SHORT = "small files and requests"
    UPLOADS = "large uploads"
    SUBMISSIONS = "submissions of large data"
    ANSWERS = "large predictions and answers"

    def unless_short(self, seconds: float) -> "Lane":
        return Lane.SHORT if seconds <= MAX_SHORT_S else self


def answer_lane(seconds: float) -> Lane | None:
    return None if seconds <= MAX_THREAD_S else Lane.ANSWERS.unless_short(seconds)

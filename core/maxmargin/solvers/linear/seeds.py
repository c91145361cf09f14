"""Every machine has a generator of its own, so no result depends on the threads' timing."""

import numpy as np


def random_state(seed: int, *place: int) -> int:
    return int(np.random.SeedSequence([seed, *place]).generate_state(1, np.uint64)[0])

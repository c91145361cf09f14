"""Records this release's pickles, for `test_pickles.py` to load in every later one.

    python -m tests.stored.record_pickles NAME

Run it with each new format version. Never change an earlier recording.
"""

import lzma
import pickle
import sys
from pathlib import Path

from tests.stored.samples import fitted


def record(name):
    recording = {}
    for sample, (model, rows) in fitted().items():
        answer = tuple(model.answer(rows))  # first, so that the pickle holds what is cached
        recording[sample] = {"pickle": pickle.dumps(model), "rows": rows, "answer": answer}
    with lzma.open(Path(__file__).with_name(f"{name}.pickle.xz"), "xb") as file:
        pickle.dump(recording, file)


if __name__ == "__main__":
    record(sys.argv[1])

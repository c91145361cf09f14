"""Measures the memory that predicting 10 MB of text takes, and how soon a training heeds a cancel.

python -m benchmarks.long_texts [--parts library service cancel] [--texts NAME ...]
"""

import argparse
import json
import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import numpy as np

from benchmarks.load.processes import sampled
from benchmarks.server import maxmargin
from maxmargin import SVC, Model, Monitor
from maxmargin.data.tables import Table
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

SIZE = 10_000_000  # bytes of UTF-8
TRAINING_ROWS, TRAINING_LENGTH = 400, 100
LATIN, CYRILLIC = "etaoinshrdlu", "оеаинтсрвлкм"
HAN = "".join(map(chr, range(0x4E00, 0x4E00 + 500)))
# The characters to draw from, and the bytes in a cell. Random words seldom repeat, which is hard.
TEXTS = {
    "one-cell": (LATIN + "  ", SIZE),
    "pages": (LATIN + "  ", 2500),
    "lines": (LATIN + "  ", 100),
    "phrases": (LATIN + "  ", 20),
    "no-spaces": (LATIN, SIZE),
    "cyrillic": (CYRILLIC + "  ", SIZE),
    "han": (HAN, SIZE),
    "han-pages": (HAN, 2500),
}


def random_texts(alphabet: str, n_texts: int, length: int) -> list[str]:
    codes, random = np.array([*map(ord, alphabet)], "<u2"), np.random.default_rng(length)
    draws = (random.integers(len(codes), size=length, dtype=np.int16) for _ in range(n_texts))
    return [codes[drawn].tobytes().decode("utf-16-le") for drawn in draws]


def large_texts(name: str) -> list[str]:
    alphabet, cell_size = TEXTS[name]
    length = cell_size * len(alphabet) // len(alphabet.encode())
    return random_texts(alphabet, SIZE // cell_size, length)


def training_texts(name: str) -> list[str]:
    return random_texts(TEXTS[name][0], TRAINING_ROWS, TRAINING_LENGTH + 1)


def trained(texts: list[str], monitor: Monitor) -> Model:
    rows, data = np.arange(len(texts)), Table({"text": Texts.from_cells(texts)})
    examples = Examples(data, rows % 2, np.ones(len(rows)), rows)
    return Training(examples, SVC(kernel="linear")).run(monitor).model


def library(name: str) -> str:
    warnings.simplefilter("ignore")
    model, texts = trained(training_texts(name), Monitor()), large_texts(name)
    started = time.process_time()
    model.predict(texts)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{peak_mb:,.0f} MB, {time.process_time() - started:.1f} s of CPU"


def service(name: str) -> str:
    rows = [{"text": text} for text in training_texts(name)]
    request = {"x": rows, "y": [0, 1] * (len(rows) // 2), "text": {"text": "tfidf"}}
    request["search"] = "none"
    body = json.dumps({"instances": large_texts(name)}, ensure_ascii=False).encode()
    with maxmargin("--api-processes", "1") as client:
        client.post("/v1/models/m/train?wait=600", json=request).raise_for_status()
        with sampled() as peaks:
            client.post("/v1/models/m/predict", content=body).raise_for_status()
    return str(peaks)


class LookTimer(Monitor):
    """Notes the CPU time of each look for a cancel."""

    def __init__(self) -> None:
        super().__init__()
        self.looks = [time.process_time()]

    def raise_if_cancelled(self) -> None:
        self.looks.append(time.process_time())


def cancel(name: str) -> str:
    texts = training_texts(name) + large_texts(name)
    trained(texts, monitor := LookTimer())
    looks = [*monitor.looks, time.process_time()]
    longest = max(after - before for before, after in pairwise(looks))
    return f"at most {longest:.1f} s of CPU between looks, of {looks[-1] - looks[0]:.0f} s"


PARTS: dict[str, Callable[[str], str]] = {
    part.__name__: part for part in (library, service, cancel)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--texts", nargs="+", choices=TEXTS, default=list(TEXTS))
    options = parser.parse_args()
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        for part in options.parts:
            for name in options.texts:
                print(f"{part}, {name}: {pool.submit(PARTS[part], name).result()}", flush=True)


if __name__ == "__main__":
    main()

"""Texts as the vectors of a pretrained sentence encoder."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from maxmargin.data.matrices import Floats, Indices
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.text.encoder_layers import Vectors
from maxmargin.preprocessing.text.sentence_encoder import encoders
from maxmargin.preprocessing.text.whole_column import WholeColumn
from maxmargin.runtime.chunks import chunks
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import POSITIVE, Where

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
TEXTS_KEPT_TOGETHER = 1024
SHARE_OF_PROGRESS = 0.8
# The vectors' root mean square distance from their centre. They crowd into a narrow cone, where a
# linear machine would need a C far above the default.
SPREAD = 2.0


@dataclass(frozen=True)
class Embedder:
    """The features are (vector − centre) / divisor, and 0 for a missing text."""

    method: ClassVar = "embedding"
    is_dense: ClassVar = True
    row_cost: ClassVar = 2e8

    encoder: str
    digest: Annotated[str, Where(str, re.compile("[0-9a-f]{64}").fullmatch, "a SHA-256")]
    centre: Annotated[Floats, Array("real", None)]
    divisor: Annotated[float, POSITIVE]

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def names(self) -> list[str]:
        return [f"embedding_{place}" for place in range(self.width)]

    def block(self, texts: Sequence[str], whole: WholeColumn) -> Floats:
        encoder = encoders.open(self.encoder, self.digest)
        known = whole.vectors.get(self.digest, {})
        new = list(dict.fromkeys(text for text in texts if text and text not in known))
        found = dict(zip(new, encoder.embed(new, Monitor()), strict=True)) | {"": self.centre}
        vectors = np.array([found[text] if text in found else known[text] for text in texts])
        return (vectors.reshape(-1, self.width) - self.centre) / self.divisor

    def unseen(self, texts: Sequence[str], block: Any) -> list[str]:
        return []

    def shares(self, text: str, places: Indices, terms: Floats) -> dict[str, float]:
        return {}

    def describe(self) -> dict[str, Any]:
        return {"encoder": self.encoder, "digest": self.digest}


@dataclass(frozen=True)
class Embedding:
    """`encoder` is a folder, or a name on the Hugging Face hub."""

    method: ClassVar = "embedding"

    encoder: str = DEFAULT_ENCODER

    def fit(self, texts: Sequence[str], whole: WholeColumn, monitor: Monitor) -> Embedder:
        if not whole.vectors:
            digest = encoders.source.digest_of(self.encoder)
            whole.vectors[digest] = self._embed_all(whole, digest, monitor)
        ((digest, known),) = whole.vectors.items()
        width = encoders.open(self.encoder, digest).width
        vectors = np.array([known[text] for text in texts if text] or [np.zeros(width, np.float32)])
        centre = vectors.mean(axis=0, dtype=np.float64)
        spread = float(np.sqrt(vectors.var(axis=0, dtype=np.float64).sum()))
        return Embedder(self.encoder, digest, centre, spread / SPREAD if spread > 1e-3 else 1.0)

    def _embed_all(self, whole: WholeColumn, digest: str, monitor: Monitor) -> dict[str, Vectors]:
        texts = list(dict.fromkeys(filter(None, whole.cells.tolist())))
        encoder, known = encoders.open(self.encoder, digest), dict[str, Vectors]()
        with monitor.first_part("embed", SHARE_OF_PROGRESS):
            for part in chunks(len(texts), TEXTS_KEPT_TOGETHER):
                key = hashlib.sha256(json.dumps([digest, texts[part]]).encode()).hexdigest()
                if (vectors := encoders.source.kept_vectors(key)) is None:
                    encoders.source.keep_vectors(
                        key, vectors := encoder.embed(texts[part], monitor)
                    )
                known.update(zip(texts[part], vectors, strict=True))
                monitor.report(0, part.stop / len(texts), 0, None)
        return known

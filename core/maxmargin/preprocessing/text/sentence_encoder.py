"""Runs a pretrained sentence encoder in ONNX form."""

import json
import threading
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from maxmargin.monitor import Monitor
from maxmargin.preprocessing.text.encoder_config import EncoderConfig
from maxmargin.preprocessing.text.encoder_files import (
    MODEL,
    MODEL_FOLDER,
    TOKENIZER,
    EncoderFiles,
    changed,
    refusing_faults,
    require_packages,
)
from maxmargin.preprocessing.text.encoder_layers import POOLINGS, Vectors, dense_layer, unit_length
from maxmargin.runtime.threads import usable_cpus

MAX_CHARACTERS_IN_TOKEN = 20  # on average, so that a huge text is cut before it is tokenised
TOKENS_IN_BATCH = 1024
KEPT_ENCODERS = 2  # in a process


class EncoderSource:
    """Finds encoders by name, and keeps nothing. The service puts its store in this one's place."""

    def digest_of(self, name: str) -> str:
        """Returns the digest of the encoder that a new model is to use."""
        return EncoderFiles.fetch(name).digest

    def obtain(self, name: str, digest: str) -> None:
        """Makes sure of the files of a model that was trained elsewhere."""
        EncoderFiles.fetch(name, digest)

    def files_of(self, name: str, digest: str) -> EncoderFiles:
        return EncoderFiles.fetch(name, digest)

    def kept_vectors(self, key: str) -> Vectors | None:
        return None

    def keep_vectors(self, key: str, vectors: Vectors) -> None:
        """Offers a training's vectors to later ones."""


class SentenceEncoder:
    def __init__(self, name: str, files: EncoderFiles) -> None:
        require_packages()
        with refusing_faults(name):
            self._config = config = files.config
            described = json.loads(files[TOKENIZER])
            self._tokenizer, self._session = _tokenizer(described, config), _session(files)
            self._layers = [
                dense_layer(one, files) if one else unit_length for one in config.layers
            ]
            self._n_unpooled = 0 if config.pools_prompt else self._prompt_length(described)
            self.width: int = self._vectors([self._tokens("a text")]).shape[1]

    def embed(self, texts: Sequence[str], monitor: Monitor) -> Vectors:
        """Rows of length 1. A batch has texts of one length, so that none depends on padding."""
        by_length: dict[int, list[tuple[int, list[int]]]] = {}
        for row, text in enumerate(texts):
            by_length.setdefault(len(tokens := self._tokens(text)), []).append((row, tokens))
        vectors = np.zeros((len(texts), self.width), dtype=np.float32)
        for length, alike in by_length.items():
            height = max(1, TOKENS_IN_BATCH // max(1, length))
            for start in range(0, len(alike) if length > self._n_unpooled else 0, height):
                monitor.raise_if_cancelled()
                rows, batch = zip(*alike[start : start + height], strict=True)
                vectors[list(rows)] = self._vectors(batch)
        return unit_length(vectors)

    def _tokens(self, text: str) -> list[int]:
        head = self._config.prompt + text[: MAX_CHARACTERS_IN_TOKEN * self._config.max_tokens]
        tokens: list[int] = self._tokenizer.encode(head.encode(errors="replace").decode()).ids
        return tokens

    def _prompt_length(self, tokenizer: dict[str, Any]) -> int:
        """Counts the prompt's tokens, without a special one that closes every text."""
        special = {token["id"] for token in tokenizer.get("added_tokens", ()) if token["special"]}
        tokens = self._tokens("")
        return len(tokens) - len(special.intersection(tokens[-1:]))

    def _vectors(self, batch: Sequence[list[int]]) -> Vectors:
        ids, first = np.array(batch, dtype=np.int64), self._n_unpooled
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        given["position_ids"] = ids * 0 + np.arange(ids.shape[1])
        inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        states = self._session.run(None, inputs)[0]
        if states.ndim != 3 or states.shape[:2] != ids.shape:
            raise ValueError(f"the first output of {MODEL} is not a vector for each token.")
        positions = np.arange(first, ids.shape[1], dtype=np.float32) + 1
        pooled = [POOLINGS[mode](states[:, first:], positions) for mode in self._config.pooling]
        vectors: Vectors = np.hstack(pooled)
        for layer in self._layers:
            vectors = layer(vectors)
        return vectors[:, : self._config.max_width]


def _tokenizer(described: dict[str, Any], config: EncoderConfig) -> Any:
    tokenizers = import_module("tokenizers")
    if config.lower_case:
        steps = [{"type": "Lowercase"}, *filter(None, [described.get("normalizer")])]
        described = described | {"normalizer": {"type": "Sequence", "normalizers": steps}}
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(described))
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(config.max_tokens)
    return tokenizer.compile()


def _session(files: EncoderFiles) -> Any:
    onnxruntime = import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cpus()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if names := [name for name in files.external_files if MODEL_FOLDER + name in files]:
        weights = [files[MODEL_FOLDER + name] for name in names]
        options.add_external_initializers_from_files_in_memory(names, weights, [*map(len, weights)])
    return onnxruntime.InferenceSession(files[MODEL], options, ["CPUExecutionProvider"])


class Encoders:
    """A process's open encoders. Models name theirs by digest, so that they stay small."""

    def __init__(self) -> None:
        self.source = EncoderSource()
        self._opening = threading.Lock()
        self._open = lru_cache(KEPT_ENCODERS)(self._load)

    def open(self, name: str, digest: str) -> SentenceEncoder:
        with self._opening:
            return self._open(name, digest)

    def close(self) -> None:
        self._open.cache_clear()

    def _load(self, name: str, digest: str) -> SentenceEncoder:
        if (files := self.source.files_of(name, digest)).digest != digest:
            raise changed(name)
        return SentenceEncoder(name, files)


encoders = Encoders()

"""A pretrained sentence encoder in ONNX form: its files, where they come from, and running it."""

import hashlib
import json
import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maxmargin.errors import InvalidInputError, quoted
from maxmargin.monitor import Monitor
from maxmargin.runtime.threads import usable_cpus

PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
MODEL, TOKENIZER = "onnx/model.onnx", "tokenizer.json"
POOLING, LENGTH = "1_Pooling/config.json", "sentence_bert_config.json"  # which may be absent
FILES = (MODEL, TOKENIZER, POOLING, LENGTH)
USUAL_MAX_TOKENS = 256
MAX_CHARACTERS_IN_TOKEN = 20  # on average, so that a huge text is cut before it is tokenised
TOKENS_IN_BATCH = 1024
KEPT_ENCODERS = 2  # in a process

Vectors = NDArray[np.float32]


def require_packages() -> None:
    if lacking := [name for name in PACKAGES if find_spec(name) is None]:
        raise InvalidInputError(
            f"Embeddings need the package {lacking[0]}, which is not installed. Install the extra "
            "in Maxmargin's folder, with pip install '.[embeddings]', or use \"tfidf\".",
            code="missing_extra",
        )


def unavailable(name: str, cause: str) -> InvalidInputError:
    return InvalidInputError(f"The encoder {quoted(name)} {cause}", code="encoder_unavailable")


class EncoderFiles(dict[str, bytes]):
    """Those of `FILES` that the encoder has."""

    @classmethod
    def fetch(cls, name: str) -> Self:
        """From a folder, or else from the Hugging Face hub, as `owner/name[@revision]`."""
        require_packages()
        if not (folder := Path(name)).is_dir():
            repository, _, revision = name.partition("@")
            download = import_module("huggingface_hub").snapshot_download
            try:
                folder = Path(download(repository, revision=revision or None, allow_patterns=FILES))
            except Exception as error:  # the client's errors have no common base
                raise unavailable(
                    name,
                    f"is no folder here, and the Hugging Face hub did not give it "
                    f"({type(error).__name__}). Check the name and the connection, or copy its "
                    "files into a folder and name that.",
                ) from error
        files = cls(
            {file: (folder / file).read_bytes() for file in FILES if (folder / file).exists()}
        )
        if not files.keys() >= {MODEL, TOKENIZER}:
            raise unavailable(name, f"must have the files {MODEL} and {TOKENIZER}.")
        return files

    @cached_property
    def digest(self) -> str:
        hashes = {file: hashlib.sha256(content).hexdigest() for file, content in self.items()}
        return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()


class EncoderSource:
    """Finds encoders by name, and keeps nothing. The service puts its store in this one's place."""

    def digest_of(self, name: str) -> str:
        """For a new model."""
        return EncoderFiles.fetch(name).digest

    def files_of(self, name: str, digest: str) -> EncoderFiles:
        return EncoderFiles.fetch(name)

    def kept_vectors(self, key: str) -> Vectors | None:
        return None

    def keep_vectors(self, key: str, vectors: Vectors) -> None:
        """Offers a training's vectors to later ones."""


class SentenceEncoder:
    def __init__(self, name: str, files: EncoderFiles) -> None:
        require_packages()
        onnxruntime, tokenizers = import_module("onnxruntime"), import_module("tokenizers")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cpus()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            pooling, length = (json.loads(files.get(file, "{}")) for file in (POOLING, LENGTH))
            self._takes_first_token = bool(pooling.get("pooling_mode_cls_token"))
            self.max_tokens: int = length.get("max_seq_length") or USUAL_MAX_TOKENS
            tokenizer = tokenizers.Tokenizer.from_str(files[TOKENIZER].decode())
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(self.max_tokens)
            self._tokenizer = tokenizer.compile()
            providers = ["CPUExecutionProvider"]
            self._session = onnxruntime.InferenceSession(files[MODEL], options, providers)
            self.width: int = self._pooled([self._tokens("a")]).shape[1]
        except MemoryError:
            raise
        except Exception as error:  # as above
            raise unavailable(name, f"cannot be run: {error}") from error

    def embed(self, texts: Sequence[str], monitor: Monitor) -> Vectors:
        """Rows of length 1. A batch has texts of one length, so that none depends on padding."""
        by_length: dict[int, list[tuple[int, list[int]]]] = {}
        for row, text in enumerate(texts):
            by_length.setdefault(len(tokens := self._tokens(text)), []).append((row, tokens))
        vectors = np.zeros((len(texts), self.width), dtype=np.float32)
        for length, alike in by_length.items():
            height = max(1, TOKENS_IN_BATCH // max(1, length))
            for start in range(0, len(alike) if length else 0, height):
                monitor.raise_if_cancelled()
                rows, batch = zip(*alike[start : start + height], strict=True)
                vectors[list(rows)] = self._pooled(batch)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        np.divide(vectors, lengths, out=vectors, where=lengths > 0)
        return vectors

    def _tokens(self, text: str) -> list[int]:
        head = text[: MAX_CHARACTERS_IN_TOKEN * self.max_tokens].encode(errors="replace").decode()
        tokens: list[int] = self._tokenizer.encode(head).ids
        return tokens

    def _pooled(self, batch: Sequence[list[int]]) -> Vectors:
        ids = np.array(batch, dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        states = self._session.run(None, inputs)[0]
        pooled: Vectors = states[:, 0] if self._takes_first_token else states.mean(axis=1)
        return pooled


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
            cause = "has other files than when the model was trained. Restore them, or train again."
            raise unavailable(name, cause)
        return SentenceEncoder(name, files)


encoders = Encoders()

"""The files of a sentence encoder, from a folder or the Hugging Face hub."""

import glob
import hashlib
import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from maxmargin.errors import InvalidInputError, quoted
from maxmargin.preprocessing.text import encoder_config
from maxmargin.preprocessing.text.encoder_config import EncoderConfig

PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
MODEL_FOLDER = "onnx/"
MODEL, TOKENIZER = f"{MODEL_FOLDER}model.onnx", "tokenizer.json"
BASIC_FILES = (
    MODEL,
    TOKENIZER,
    encoder_config.USUAL_POOLING,
    encoder_config.TRANSFORMER_CONFIGS[0],
)
# Files with this empty entry are read in full. It changes their digest, which is how a model tells
# the reading that it was trained with.
FULL_READING = "full-reading"
# ONNX names a tensor's external file in a protobuf pair: the key, and the value after its length.
EXTERNAL_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


def require_packages() -> None:
    if lacking := [name for name in PACKAGES if find_spec(name) is None]:
        raise InvalidInputError(
            f"Embeddings need the package {lacking[0]}, which is not installed. Install the extra "
            "in Maxmargin's folder, with pip install '.[embeddings]', or use \"tfidf\".",
            code="missing_extra",
        )


def unavailable(name: str, cause: str) -> InvalidInputError:
    return InvalidInputError(f"The encoder {quoted(name)} {cause}", code="encoder_unavailable")


def changed(name: str) -> InvalidInputError:
    cause = "has other files than when the model was trained. Restore them, or train again."
    return unavailable(name, cause)


@contextmanager
def refusing_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, InvalidInputError):
        raise
    except Exception as error:  # the packages' errors have no common base
        cause = f"{error} is missing." if isinstance(error, KeyError) else error
        remedy = "Mend its files, or choose another encoder."
        raise unavailable(name, f"cannot be run: {cause} {remedy}") from error


class EncoderFiles(dict[str, bytes]):
    """The contents of the files that decide an encoder's vectors, by their paths."""

    @classmethod
    def fetch(cls, name: str, digest: str | None = None) -> Self:
        """`name` is a folder, or else `owner/name[@revision]`. A trained model gives its digest."""
        require_packages()
        basic = cls(_read(name, BASIC_FILES))
        if not basic.keys() >= {MODEL, TOKENIZER}:
            raise unavailable(name, f"must have the files {MODEL} and {TOKENIZER}.")
        if digest is not None and basic.digest == digest:
            return basic
        with refusing_faults(name):
            full = cls(basic | _read(name, encoder_config.CONFIGS) | {FULL_READING: b""})
            weights = [MODEL_FOLDER + file for file in full.external_files]
            full.update(_read(name, [*encoder_config.module_files(full), *weights]))
            if lacking := set(weights) - full.keys():
                raise unavailable(name, f"lacks {min(lacking)}, where {MODEL} keeps its weights.")
            files = full if weights or full.config != basic.config else basic
        if digest not in (None, files.digest):
            raise changed(name)
        return files

    @cached_property
    def digest(self) -> str:
        hashes = {file: hashlib.sha256(content).hexdigest() for file, content in self.items()}
        return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()

    @property
    def config(self) -> EncoderConfig:
        if FULL_READING in self:
            return encoder_config.read_config(self)
        return encoder_config.read_basic_config(self)

    @property
    def external_files(self) -> list[str]:
        """As the model names them, from its own folder."""
        model = self[MODEL]
        found = EXTERNAL_FILE.finditer(model)
        return sorted({model[one.end() : one.end() + one[1][0]].decode() for one in found})


def _read(name: str, files: Collection[str]) -> dict[str, bytes]:
    """Reads those of these files that the encoder has."""
    for file in files:
        if Path(file).anchor or ".." in Path(file).parts:
            raise unavailable(name, f"names the file {quoted(file)}, which is outside its folder.")
    folder = Path(name) if Path(name).is_dir() or not files else _download(name, files)
    return {file: (folder / file).read_bytes() for file in files if (folder / file).is_file()}


def _download(name: str, files: Collection[str]) -> Path:
    repository, _, revision = name.partition("@")
    download, patterns = import_module("huggingface_hub").snapshot_download, map(glob.escape, files)
    try:
        return Path(download(repository, revision=revision or None, allow_patterns=[*patterns]))
    except Exception as error:  # the client's errors have no common base
        raise unavailable(
            name,
            f"is no folder here, and the Hugging Face hub did not give it "
            f"({type(error).__name__}). Check the name and the connection, or copy its "
            "files into a folder and name that.",
        ) from error

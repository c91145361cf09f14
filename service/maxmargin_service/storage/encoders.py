"""Sentence encoders' files in the store, by their hash, and the vectors that trainings made.

So a model predicts alike on every machine, and the hub is asked only once for each name.
"""

import hashlib
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from maxmargin.preprocessing.text.encoder_files import EncoderFiles, unavailable
from maxmargin.preprocessing.text.encoder_layers import Vectors
from maxmargin.preprocessing.text.sentence_encoder import EncoderSource
from maxmargin_service.errors import StoredFileError
from maxmargin_service.storage.store import Store

FILES_FOLDER = "encoders"
VECTORS_FOLDER = "embeddings"  # only a cache, which housekeeping empties


class StoredEncoders(EncoderSource):
    def __init__(self, store: Store) -> None:
        self._store = store

    def digest_of(self, name: str) -> str:
        """A hub name keeps the files that it first gave. A folder is read afresh."""
        # Pins that begin with "name-" are of files that lack most of an encoder's settings.
        pin = f"{FILES_FOLDER}/pin-{hashlib.sha256(name.encode()).hexdigest()}"
        with suppress(StoredFileError):
            if not Path(name).is_dir():
                with self._store.reading(pin) as path:
                    self._store.size(_key_of(digest := path.read_text()))
                return digest
        self._keep(files := EncoderFiles.fetch(name))
        with self._store.writing(pin) as path:
            path.write_text(files.digest)
        return files.digest

    def obtain(self, name: str, digest: str) -> None:
        try:
            self._store.size(_key_of(digest))
        except StoredFileError:
            self._keep(EncoderFiles.fetch(name, digest))

    def _keep(self, files: EncoderFiles) -> None:
        with (
            self._store.writing(_key_of(files.digest)) as path,
            zipfile.ZipFile(path, "w") as archive,
        ):
            for file, content in files.items():
                archive.writestr(file, content)

    def files_of(self, name: str, digest: str) -> EncoderFiles:
        try:
            with self._store.reading(_key_of(digest)) as path, zipfile.ZipFile(path) as archive:
                return EncoderFiles({file: archive.read(file) for file in archive.namelist()})
        except (StoredFileError, zipfile.BadZipFile):
            cause = f"has lost its file {_key_of(digest)} in the store. Restore it from a backup."
            raise unavailable(name, cause) from None

    def kept_vectors(self, key: str) -> Vectors | None:
        key = f"{VECTORS_FOLDER}/{key}.npy"
        with suppress(StoredFileError, ValueError, EOFError), self._store.reading(key) as path:
            vectors: Vectors = np.load(path)
            return vectors
        return None

    def keep_vectors(self, key: str, vectors: Vectors) -> None:
        with self._store.writing(f"{VECTORS_FOLDER}/{key}.npy") as path:
            np.save(path, vectors)


def _key_of(digest: str) -> str:
    return f"{FILES_FOLDER}/{digest}.zip"

import hashlib
import json

import pytest

from maxmargin import InvalidInputError
from maxmargin.preprocessing.text import encoder_files
from maxmargin.preprocessing.text.encoder_files import EncoderFiles
from maxmargin_service.storage.encoders import StoredEncoders
from maxmargin_service.storage.folder import FolderStore
from tests.tiny_encoder import write_encoder

NAME = "owner/name"


@pytest.fixture
def store(tmp_path):
    return FolderStore(tmp_path / "store")


@pytest.fixture
def first_digest(tmp_path, monkeypatch):
    """Of the files that release 0.1.0 took from an encoder with a prompt, on a stand-in hub."""
    write_encoder(folder := tmp_path / "hub")
    digest = EncoderFiles.fetch(str(folder)).digest
    prompts = {"prompts": {"task": "the "}, "default_prompt_name": "task"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    monkeypatch.setattr(encoder_files, "_download", lambda name, files: folder)
    return digest


def test_old_models_keep_their_files_and_new_ones_get_all_the_settings(store, first_digest):
    (source := StoredEncoders(store)).obtain(NAME, first_digest)
    with store.writing(f"encoders/name-{hashlib.sha256(NAME.encode()).hexdigest()}") as old_pin:
        old_pin.write_text(first_digest)
    assert source.files_of(NAME, source.digest_of(NAME)).config.prompt == "the "
    assert source.files_of(NAME, first_digest).config.prompt == ""


def test_the_files_of_another_digest_are_refused(store, first_digest):
    with pytest.raises(InvalidInputError, match="other files than when the model was trained"):
        StoredEncoders(store).obtain(NAME, "0" * 64)

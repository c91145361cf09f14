import json
import shutil
import sys

import numpy as np
import pytest

from maxmargin import SVC, CancelledError, InvalidInputError, Monitor, load
from maxmargin.data.tables import Table
from maxmargin.model_file import save
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.text import embedding, sentence_encoder
from maxmargin.preprocessing.text.embedding import Embedding
from maxmargin.preprocessing.text.encoder_files import EncoderFiles
from maxmargin.preprocessing.text.sentence_encoder import SentenceEncoder
from maxmargin.training.training import LINEAR_SHARE, Training
from maxmargin.validation.examples import Examples
from tests.tiny_encoder import WORDS, word_vectors, write_encoder

Y = np.arange(40) % 2
TEXTS = [f"{'the parcel ' * (row // 2)}was {WORDS[1 + 2 * y]}" for row, y in enumerate(Y)]


@pytest.fixture
def folder(tmp_path):
    write_encoder(tmp_path / "encoder")
    return tmp_path / "encoder"


def trained(folder, validation="none", monitor=None):
    data = Table({"review": Texts.from_cells(TEXTS, Embedding(str(folder)))})
    examples = Examples(data, Y, np.ones(40), np.arange(40))
    training = Training(examples, SVC(kernel="linear"), validation=validation)
    return training.run(monitor or Monitor()).model


def embedded(name, texts):
    return SentenceEncoder(str(name), EncoderFiles.fetch(str(name))).embed(texts, Monitor())


def unit(vector):
    return pytest.approx(vector / np.linalg.norm(vector), abs=1e-6)


def test_a_vector_is_the_mean_of_the_tokens_at_length_one(folder):
    vectors, words = embedded(folder, ["It was", "superb", "the zebra", " "]), word_vectors()
    assert vectors[0] == unit(words[8] + words[7])
    assert vectors[1] == unit(words[4])
    assert vectors[2] == unit(words[5] + words[0])
    assert not vectors[3].any()


def test_an_encoder_names_its_own_pooling_and_length(folder):
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 2}))
    words = word_vectors()
    assert embedded(folder, ["it was" + " superb" * 10**5])[0] == unit(words[8] + words[7])
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    assert embedded(folder, ["it was"])[0] == unit(words[8])


def test_a_stored_model_knows_the_synonyms_of_its_words(folder, tmp_path):
    save(trained(folder), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predict([["it was awful"], ["it was superb"]]).tolist() == [0, 1]
    assert model.decision_values([[None]]).item() == pytest.approx(model.estimator.intercept_[0])


def test_all_folds_share_one_embedding_of_each_text(folder, monkeypatch):
    texts, stages, embed, monitor = [], set(), SentenceEncoder.embed, Monitor()

    def watched(encoder, batch, watcher):
        texts.extend(batch)
        stages.update([monitor.progress.stage] if batch else [])
        return embed(encoder, batch, watcher)

    monkeypatch.setattr(SentenceEncoder, "embed", watched)
    assert trained(folder, "auto", monitor).metrics["validation"]["folds"] == 5
    assert sorted(texts) == sorted(TEXTS)
    assert stages == {"embed"}


def test_embedding_reports_progress_and_heeds_a_cancel(folder, monkeypatch):
    monkeypatch.setattr(embedding, "TEXTS_KEPT_TOGETHER", 10)
    fractions, monitor = [], Monitor()

    def keep(key, vectors):
        fractions.append(monitor.progress.fraction)
        if len(fractions) == 2:
            monitor.cancel()

    monkeypatch.setattr(sentence_encoder.encoders.source, "keep_vectors", keep)
    with pytest.raises(CancelledError):
        trained(folder, monitor=monitor)
    assert fractions == [0, pytest.approx(LINEAR_SHARE * 0.8 / 4)]


def test_a_model_refuses_an_encoder_whose_files_have_changed(folder):
    model = trained(folder)
    write_encoder(folder, seed=1)
    sentence_encoder.encoders.close()
    with pytest.raises(InvalidInputError, match="other files than when the model was trained"):
        model.predict([["superb"]])


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda folder: (folder / "tokenizer.json").unlink(), "must have the files"),
        (lambda folder: (folder / "onnx/model.onnx").write_text("no"), "cannot be run"),
        (shutil.rmtree, "is no folder here"),
    ],
)
def test_a_broken_encoder_is_named(folder, harm, cause):
    harm(folder)
    with pytest.raises(InvalidInputError, match=cause) as caught:
        trained(folder)
    assert caught.value.code == "encoder_unavailable"


def test_without_the_extra_the_error_says_what_to_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(InvalidInputError, match=r"pip install '\.\[embeddings\]'"):
        trained(folder)


def test_the_default_encoder_gives_its_published_similarities():
    """The figures are those of the Sentence Transformers quickstart."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    try:
        files = EncoderFiles.fetch(embedding.DEFAULT_ENCODER)
    except InvalidInputError as error:
        pytest.skip(error.detail)
    vectors = SentenceEncoder("default", files).embed(texts, Monitor())
    similar = (vectors @ vectors.T)[np.triu_indices(3, 1)]
    assert similar == pytest.approx([0.6660, 0.1046, 0.1411], abs=1e-3)

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from maxmargin import SVC, CancelledError, InvalidInputError, MaxmarginWarning, Monitor, load
from maxmargin.data.matrices import to_dense
from maxmargin.data.tables import Categorical, Table
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.explanation import explain
from maxmargin.explanation.inspection import describe_machine
from maxmargin.model_file import save
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.text import term_counts, tfidf
from maxmargin.preprocessing.text.ngrams import words_of
from maxmargin.preprocessing.text.tfidf import Tfidf
from maxmargin.runtime import chunks
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

FILLER = ["the", "parcel", "came", "on", "monday", "and", "it", "was", "really", "quite"]
MOODS = ["dreadful", "splendid"]
Y = np.arange(60) % 2


def reviews(moods=MOODS, filler=FILLER, space=" ", length=6):
    random = np.random.default_rng(0)
    return [space.join(random.permutation([*random.choice(filler, length), moods[y]])) for y in Y]


def table(texts, **options):
    return Table({"review": Texts.from_cells(texts, Tfidf(**options))})


def fitted(data):
    return Preprocessor.fit(data, np.ones(data.shape[0]), "standard", [])


def trained(data, validation="none", kernel="linear"):
    examples = Examples(data, Y, np.ones(60), np.arange(60))
    return Training(examples, SVC(kernel=kernel), validation=validation).run(Monitor()).model


@pytest.mark.parametrize("in_chunks", [False, True])
def test_the_features_are_scikit_learns(in_chunks, monkeypatch):
    if in_chunks:
        monkeypatch.setattr(term_counts, "TERMS_IN_BATCH", 100)
        monkeypatch.setattr(chunks, "MAX_CELLS", 7000)
    texts = reviews(filler=[*FILLER[2:], "Parcel,", "late!!"])
    oracles = [
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts[:9]),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True).fit(texts[:9]),
    ]
    ours = fitted(table(texts[:9], char_ngrams=(2, 4)))
    expected = sparse.hstack([oracle.transform(texts) for oracle in oracles])
    assert to_dense(ours.transform(table(texts), [])) == pytest.approx(expected.toarray())


@pytest.mark.parametrize(
    ("token", "words"),
    [
        ("don't!", ["don", "t"]),
        ("£5👍", ["£", "5", "👍"]),
        ("किताब।", ["किताब"]),
        ("新しいphoneを", ["新", "し", "い", "phone", "を"]),
    ],
)
def test_words(token, words):
    assert words_of(token) == words


@pytest.mark.parametrize("length", [6, 400])
def test_a_language_without_spaces_needs_the_order_of_its_characters(length):
    texts = reviews(["上海", "海上"], ["我们", "今天", "看见", "上去", "海水"], "", length)
    model = trained(table(texts), "auto")
    assert {"review:上 海", "review:[海上]"} <= set(model.preprocessor.encoded_features)
    assert length > 6 or model.metrics["validation"]["accuracy"] > 0.9


def test_long_texts_get_single_words():
    assert fitted(table(reviews(length=200))).encoded_features == [
        f"review:{word}" for word in sorted(FILLER + MOODS)
    ]


def test_the_vocabulary_is_bounded_and_keeps_the_commonest_terms(monkeypatch):
    texts = [f"always id{row} {'often' * (row % 2)}" for row in range(60)]
    options = {"word_ngrams": (1, 1), "char_ngrams": False}
    names = fitted(table(texts, max_features=2, **options)).encoded_features
    assert names == ["review:always", "review:often"]
    monkeypatch.setattr(term_counts, "MAX_CANDIDATES", 10)
    assert fitted(table(texts, **options)).width == 10


def test_each_fold_learns_its_own_vocabulary(monkeypatch):
    sizes, fit = [], tfidf.Vocabulary.fit
    monkeypatch.setattr(
        tfidf.Vocabulary,
        "fit",
        lambda texts, *rest: sizes.append(len(texts)) or fit(texts, *rest),
    )
    assert trained(table(reviews()), "auto").metrics["validation"]["accuracy"] == 1
    assert sizes == [60] + [48] * 5


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_stored_model_reads_raw_text_beside_other_columns(kernel, tmp_path):
    others = {"stars": np.arange(60.0) // 2, "shop": Categorical.from_cells("aabb" * 15)}
    model = trained(Table(table(reviews()).columns | others), kernel=kernel)
    save(model, tmp_path / "model")
    rows = [["SPLENDID!", 3, "a"], ["so dreadfull, it was", 3, "a"], [None, 1, "b"], ["NA", 1, "b"]]
    values = load(tmp_path / "model").decision_values(rows)[:, 0]
    assert values.tolist() == model.decision_values(rows)[:, 0].tolist()
    assert values[0] > 0 > values[1]
    assert values[2] == values[3]


def test_a_text_of_unseen_words_is_warned_about():
    with pytest.warns(MaxmarginWarning, match=r"none of the words of 1 text.*'ganz furchtbar'"):
        trained(table(reviews())).predict([["quite dreadful"], ["ganz furchtbar"]])


def test_weights_and_explanations_show_the_words():
    model = trained(table(reviews()))
    top = describe_machine(model, 0, with_weights=True, top=2)["weights"]
    assert set(top) == {"review:dreadful", "review:splendid"}
    (column,) = explain(model, [["It was splendid, really splendid"]], top=50)[0]["contributions"]
    assert column["words"][0]["word"] == "splendid"
    assert sum(word["contribution"] for word in column["words"]) == pytest.approx(
        column["contribution"]
    )


@pytest.mark.parametrize("write", [write_onnx, write_libsvm])
def test_exports_are_refused(write, tmp_path):
    with pytest.raises(InvalidInputError, match=r"cannot express.*'review'"):
        write(trained(table(reviews())), tmp_path / "model")


@pytest.mark.parametrize(
    "options",
    [
        {"word_ngrams": (2, 1)},
        {"char_ngrams": (1, 99)},
        {"char_ngrams": True},
        {"word_ngrams": False, "char_ngrams": False},
        {"max_features": 0},
    ],
)
def test_wrong_options_are_refused(options):
    with pytest.raises(InvalidInputError, match=list(options)[-1]):
        Tfidf(**options)


def test_a_column_with_no_text_adds_no_features():
    assert fitted(Table(table([None] * 60).columns | {"stars": Y * 1.0})).width == 1


def test_counting_heeds_a_cancel():
    (monitor := Monitor()).cancel()
    with pytest.raises(CancelledError):
        term_counts.TermCounts(reviews(), (1, 1), None, monitor)

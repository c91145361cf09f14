"""A text of any length gives the same terms, in bounded memory and between looks for a cancel."""

import tracemalloc
import unicodedata
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest

from maxmargin import Monitor
from maxmargin.data.tables import Table, match_key
from maxmargin.explanation import explain
from maxmargin.preprocessing.columns.text import Texts, cut_by_text
from maxmargin.preprocessing.text import pieces, term_counts
from maxmargin.preprocessing.text.ngrams import UNSPACED
from maxmargin.preprocessing.text.tfidf import Vocabulary
from tests.core.preprocessing.test_text import fitted, reviews, table, trained

# Among them are characters that combine, reorder, expand, vanish or become spaces.
PARTS = [
    *"abAß1 \n\u00a0.$👍İΣ新ก¨ﬁ\ufdfa\u200b\u1100\u1161\u11a8\u09c7\u09be\uff76\uff9e",
    *["e\u0301", "a\u0301\u0323", "o\u200b\u0308", "lengthyword" * 2],
]


def plain_terms(text, word_sizes, char_sizes):
    """In the order in which they get their numbers, each with whether it is a fragment."""

    def kind(character):
        category = unicodedata.category(character)[0]
        return category in "LMNS" and (
            object() if category == "S" or UNSPACED.match(character) else 1
        )

    key = match_key(text)
    words = ["".join(run) for is_word, run in groupby(key, kind) if is_word]
    for token in key.split():
        for size in range(char_sizes[0], char_sizes[1] + 1):
            yield from ((1, f" {token} "[at : at + size]) for at in range(len(token) + 3 - size))
    for size in range(word_sizes[0], word_sizes[1] + 1):
        yield from ((0, " ".join(words[at : at + size])) for at in range(len(words) + 1 - size))


@pytest.mark.parametrize("max_candidates", [50, 900, 10**6])
@pytest.mark.parametrize("piece_length", [7, 16, 10**6])
def test_pieces_do_not_change_the_terms(piece_length, max_candidates, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_LENGTH", piece_length)
    monkeypatch.setattr(term_counts, "MAX_CANDIDATES", max_candidates)
    monkeypatch.setattr(term_counts, "TERMS_IN_BATCH", 100)
    monkeypatch.setattr(term_counts, "MAX_REMEMBERED_FRAGMENTS", 200)
    random = np.random.default_rng(0)
    for _ in range(20):
        text = "".join(random.choice(PARTS, random.integers(1, 150)))
        counts = term_counts.TermCounts([text], (1, 4), (1, 5), Monitor())
        terms = [(0, word) for word in counts.words] + [(1, one) for one in counts.fragments]
        expected = dict(list(Counter(plain_terms(text, (1, 4), (1, 5))).items())[:max_candidates])
        assert terms == sorted(expected)
        assert counts.of([text]).toarray()[0].tolist() == [expected[term] for term in terms]


def test_long_and_short_texts_keep_their_rows(monkeypatch):
    texts = [text * (row % 3) for row, text in enumerate(reviews())]
    preprocessor = fitted(table(reviews()))
    whole = preprocessor.transform(table(texts), [])
    monkeypatch.setattr(pieces, "PIECE_LENGTH", 50)
    assert not (preprocessor.transform(table(texts), []) != whole).nnz


def random_text(alphabet, length):
    return "".join(np.random.default_rng(0).choice(list(alphabet), length))


ALPHABETS = {"words": "abcdefgh  ", "no spaces": "abcdefgh", "Han": "上海我们今天看见"}


@pytest.mark.parametrize("name", ALPHABETS)
def test_a_long_text_is_predicted_in_a_few_times_its_memory(name, monkeypatch):
    monkeypatch.setattr(term_counts, "MAX_REMEMBERED_FRAGMENTS", 10_000)
    monkeypatch.setattr(pieces, "PIECE_LENGTH", 500)
    model, text = trained(table(reviews())), "splendid " + random_text(ALPHABETS[name], 30_000)
    model.predict(["splendid"])
    tracemalloc.start()
    try:
        model.predict([text])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * len(text)


@pytest.mark.parametrize("name", ALPHABETS)
def test_few_terms_of_a_long_text_are_counted_between_looks_for_a_cancel(name, monkeypatch):
    n_terms, looks, monitor = [0], [0], Monitor()

    def watched(numbering, terms, of=term_counts.Numbering.of):
        n_terms[0] += len(terms)
        return of(numbering, terms)

    monkeypatch.setattr(term_counts.Numbering, "of", watched)
    monkeypatch.setattr(term_counts, "MAX_CANDIDATES", 100)
    monkeypatch.setattr(monitor, "raise_if_cancelled", lambda: looks.append(n_terms[0]))
    term_counts.TermCounts([random_text(ALPHABETS[name], 60_000)], (1, 2), (2, 5), monitor)
    assert n_terms[0] > 100_000
    assert max(after - before for before, after in pairwise(looks + n_terms)) < 50_000


def test_chunks_are_cut_by_the_characters_of_all_text_columns():
    lengths = [100_000, 0, 20_000, 20_000, 500_000, 1, 1, 1]
    texts = Texts.from_cells(["a" * length or None for length in lengths])
    data = Table({"title": texts, "stars": np.zeros(8), "body": texts})
    parts = cut_by_text(data, [slice(0, 7), slice(7, 8)])
    assert [(part.start, part.stop) for part in parts] == [(0, 3), (3, 4), (4, 5), (5, 7), (7, 8)]


def test_many_texts_are_predicted_a_bounded_number_of_characters_at_a_time(monkeypatch):
    model, sizes, block = trained(table(reviews())), [], Vocabulary.block

    def watched(vocabulary, texts, whole):
        sizes.append(sum(map(len, texts)))
        return block(vocabulary, texts, whole)

    monkeypatch.setattr(Vocabulary, "block", watched)
    texts = [f"{mood:5000}" for mood in ("dreadful", "splendid") * 60]
    assert model.predict(texts).tolist() == [0, 1] * 60
    assert [item["prediction"] for item in explain(model, texts[:60])] == [0, 1] * 30
    assert max(sizes) <= 1 << 18

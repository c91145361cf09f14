"""The terms of a text of any length, a piece at a time.

A text's terms take a hundred times its memory, so those of a long one never exist together. They
come in the order that `ngrams` gives them, which decides the ones that a full numbering keeps.
"""

import unicodedata
from collections.abc import Iterable, Iterator

from maxmargin.data.tables import INVISIBLE
from maxmargin.monitor import Monitor
from maxmargin.preprocessing.text.ngrams import WORD_SPACING, Sizes, lengths_of, word_ngrams
from maxmargin.runtime.chunks import chunks

PIECE_LENGTH = 1 << 13  # characters


def folded_pieces(text: str, monitor: Monitor) -> list[str]:
    """Joined, they are the text's `match_key`, but for the kind and number of its spaces."""
    pieces, held = [], ""
    for part in chunks(len(text), PIECE_LENGTH):
        monitor.raise_if_cancelled()
        piece = unicodedata.normalize("NFKC", held + text[part].translate(INVISIBLE))
        # The last base character and its marks may combine with what follows, so they wait for it.
        # Marks that fill a whole piece do not, since sorting them takes quadratic time.
        last_places = reversed(range(len(piece))[-PIECE_LENGTH:])
        cut = next((at for at in last_places if not unicodedata.combining(piece[at])), len(piece))
        pieces.append(piece[:cut].casefold())
        held = piece[cut:]
    return [*pieces, held.casefold()]


def token_batches(pieces: Iterable[str], monitor: Monitor) -> Iterator[list[str]]:
    """Splits the joined pieces at spaces."""
    unfinished: list[str] = []
    for piece in filter(None, pieces):
        monitor.raise_if_cancelled()
        # The dots give each end of the piece a token, which is empty if a space is there.
        tokens = f".{piece}.".split()
        tokens[0] = tokens[0][1:]
        tokens[-1] = tokens[-1][:-1]
        unfinished.append(tokens[0])
        if len(tokens) > 1:
            tokens[0], unfinished = "".join(unfinished), [tokens.pop()]
            yield list(filter(None, tokens))
    yield "".join(unfinished).split()


def word_ngram_batches(pieces: list[str], sizes: Sizes, monitor: Monitor) -> Iterator[list[str]]:
    for size in lengths_of(sizes):
        words: list[str] = []
        for batch in token_batches((piece.translate(WORD_SPACING) for piece in pieces), monitor):
            words = words[max(0, len(words) - size + 1) :] + batch
            yield word_ngrams(words, (size, size))


def char_ngram_batches(token: str, sizes: Sizes, monitor: Monitor) -> Iterator[list[str]]:
    padded = f" {token} "
    for size in lengths_of(sizes):
        for starts in chunks(len(padded) - size + 1, PIECE_LENGTH):
            monitor.raise_if_cancelled()
            yield [padded[at : at + size] for at in range(starts.start, starts.stop)]

"""Tells phrases, whose words say something, from codes and names of categories."""

from maxmargin.preprocessing.text.ngrams import UNSPACED
from maxmargin_service.tables.contents import TableContents

SAMPLED_CELLS = 200
MIN_UNSPACED_CHARACTERS = 5


def is_free_text(table: TableContents, at: int) -> bool:
    """Whether its values seldom repeat, and most have several words."""
    column = table.columns[at]
    if column.type not in ("text", "categorical") or column.first_odd_row is not None:
        return False
    if column.type == "categorical" and column.n_distinct < table.shape[0] - column.n_missing:
        return False
    sample = table.column(at).texts.drop_nulls().head(SAMPLED_CELLS).to_list()
    return sum(map(_is_phrase, sample)) > len(sample) / 2


def _is_phrase(text: str) -> bool:
    return len(text.split()) > 1 or len(UNSPACED.findall(text)) >= MIN_UNSPACED_CHARACTERS

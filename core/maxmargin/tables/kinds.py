"""Tells what a column is that is not plain numbers: quantities, times, durations or tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from maxmargin.data.matrices import Floats
from maxmargin.data.notation import MAGNITUDE, SHARE
from maxmargin.data.tables import TAG_SEPARATOR, match_key, split_tags
from maxmargin.preprocessing.number_text import is_sign
from maxmargin.preprocessing.time_text import parse_duration
from maxmargin.tables.column_cells import ColumnCells

SAMPLED_CELLS, SAMPLED_LISTS = 40, 1000
FEW_VALUES = 20  # do as categories, among which "more" or "3+" is one like the others
MIN_QUANTITIES = 5  # fewer values, such as 3G, 4G and 5G, are categories
MIN_TIMES = 10  # a few slots that repeat are learned better as categories than on a circle
MAX_STRAY_SHARE, MAX_TYPO_SHARE = 0.1, 0.01
MAX_PLACEHOLDERS = 3  # distinct words, such as "-", that may fill any share of a column
CODE = r"^\p{Lu}*[ /-]?\d[\p{Lu}\d /-]*\p{Ll}?$"  # 12A, 12a or PC 175
PLACEHOLDER = r"(?i)^(\W+|n\W*[ad]\W*|unk(nown)?|missing|none|nil|tb[acd]|not \w+|k\W*a\W*)$"
CODE_NAME = re.compile(
    r"(code|zip|plz|sku|phone|seat|flight|ref|account|(?<![a-z])(id|no|nr|number))\W*$", re.I
)
MAX_TAG_WORDS = 3  # on average, where commas might as well part clauses
DURATION_NAME = re.compile(r"duration|length|elapsed|spent|runtime|pace|\blap|dauer|durée", re.I)
TIME_NAME = re.compile(r"depart|arriv|start|open|clock|sunrise|of.?day|uhr|\bat$|_at$", re.I)
SCORE_NAME = re.compile(r"score|(?<![a-z])(ratio|odds|verse)|ergebnis", re.I)
EARLY_HOUR, NOON = 5 / 24, 12 / 24


def are_nearly_all(cells: ColumnCells, values: Floats, *, could_be_codes: bool = False) -> bool:
    """Tells whether the cells that have no value are strays, so that the column is of its kind."""
    n_odd, n_present = np.count_nonzero(odd := cells.odd(values)), cells.counts.present
    if not n_odd or n_odd == n_present:
        return not n_odd
    are_few = n_odd <= max(1, MAX_STRAY_SHARE * n_present) and n_present > MIN_QUANTITIES * n_odd
    words, max_typos = cells.texts.filter(odd), max(1, MAX_TYPO_SHARE * n_present)
    if could_be_codes and words.str.contains(CODE).sum() > max_typos:
        return False
    if n_distinct(values) <= FEW_VALUES:
        return bool(are_few and (~words.str.contains(PLACEHOLDER)).sum() <= 2 * max_typos)
    return bool(are_few or words.n_unique() <= MAX_PLACEHOLDERS)


def n_distinct(values: Floats) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def usual_unit(name: str, cells: ColumnCells) -> str | None:
    """Returns the unit of most of the numbers, or None if they are bare."""
    units, magnitudes = Counter[str](), Counter[str]()
    for form, _, count in cells.forms:
        units.update({form.unit: count} if form.unit else {})
        magnitudes.update({form.magnitude: count} if form.magnitude else {})
    if not (units or magnitudes):
        return None
    bare = abs(cells.numbers[(cells.amounts.codes == 0) & ~np.isnan(cells.numbers)])
    half = (len(bare) + sum(count for _, _, count in cells.forms)) / 2
    for unit, count in units.most_common(1):
        if unit == "%" and count < half and 0 < bare.max(initial=0) <= 1:
            return SHARE
        if (is_sign(unit) or count > half) and not (unit.isalpha() and CODE_NAME.search(name)):
            return unit
    if magnitudes.keys() in ({"m"}, {"b"}, {"B"}):  # alone, these are metres or a code's letter
        [(letter, count)] = magnitudes.items()
        return letter.lower() if count > half else None
    return MAGNITUDE if magnitudes and not CODE_NAME.search(name) else None


def most_parse(name: str, cells: ColumnCells, parse: Callable[[str], float | None]) -> bool:
    """Looks at a few distinct cells, so that columns of other types cost little."""
    sample = cells.spellings[:SAMPLED_CELLS]
    if len(sample) < MIN_QUANTITIES or SCORE_NAME.search(name):
        return False
    return sum(parse(cell) is not None for cell in sample) > len(sample) / 2


def are_times(name: str, cells: ColumnCells, days: Floats) -> bool:
    """Tells times of day from durations. Few things happen only at night and in the morning."""
    odd = cells.texts.filter(cells.odd(days)).head(SAMPLED_CELLS)
    if any(map(parse_duration, odd)):  # such as 25:10
        return False
    if any("m" in cell.lower() for cell in cells.spellings[:SAMPLED_CELLS]):  # AM and PM
        return True
    are_small = np.nanmin(days) < EARLY_HOUR and np.nanmax(days) < NOON
    return not (DURATION_NAME.search(name) or (are_small and not TIME_NAME.search(name)))


def are_tags(cells: ColumnCells) -> bool:
    """A tag comes up in several places of a list. A surname, a town or a clause keeps its place."""
    sample = cells.spellings[:SAMPLED_LISTS]
    n_separators = [len(TAG_SEPARATOR.findall(cell)) for cell in sample]
    if np.count_nonzero(n_separators) < max(3, len(sample) / 5):
        return False
    if sum(cell.rstrip().endswith((".", "!", "?")) for cell in sample) > len(sample) / 2:
        return False
    places = defaultdict[str, list[tuple[int, int]]](list)  # from a list's start, and from its end
    for tags in map(split_tags, sample):
        for place, tag in enumerate(tags):
            places[match_key(tag)].append((place, len(tags) - place))
    n_tags = sum(map(len, places.values()))
    n_words = sum(len(tag.split()) * len(found) for tag, found in places.items())
    moving = (it for it in places.values() if all(len({*by}) > 1 for by in zip(*it, strict=True)))
    are_clauses = n_words > MAX_TAG_WORDS * n_tags and any("," in cell for cell in sample)
    are_pairs = n_separators.count(1) > (1 - MAX_STRAY_SHARE) * len(sample)
    return sum(map(len, moving)) > n_tags / 4 and not (are_clauses or are_pairs)

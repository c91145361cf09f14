"""Which columns only tell the rows apart. Training leaves them out."""

import re

import numpy as np

from maxmargin.tables.column_cells import ColumnCells

MIN_ROWS = 10
MIN_DISTINCT_SHARE = 0.9  # of a column that is named as an id, and has a few repeats or gaps
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|index|key|row|no|nr)\W*$|^id[\W_])|[a-z]I[dD]$|^#$|^__index_level"
)
ENDS_IN_ID = re.compile(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$")
WEAK_ID_NAME = re.compile(r"(?i:id$|^column_1$|^unnamed|^idx$|^s[lr]?\.? ?no\.?$)|^X(\.\d)?$")
# What pandas, R and Spark call an index that had no name. "" is a header's empty first cell.
INDEX_NAME = re.compile(
    r"(?i)|unnamed:? ?_?0(\.\d+)*|\.\.\.1|row[._ ]?names?|level_0|__index_level_0__"
)
# Whom or what a row is about. Plurals are counts, and are not among these.
SUBJECT_NAME = re.compile(
    r"(?i)(subject|subj|patient|participant|person|individual|respondent|user|customer|client|"
    r"student|player|speaker|employee|driver|household|animal|device|machine|sensor|station|"
    r"store|shop|site|school|hospital|proband|kunde)[\W_]*(id|no|nr|num|number|code|key)?\W*"
)
MIN_SUBJECTS = 5
EXACT_INTEGERS = 2**53  # float64 rounds those above
MIN_SERIAL_NUMBER = 10**11
EPOCH_TIMES = [(0.9 * 10**digits, 2.2 * 10**digits) for digits in (12, 15)]  # in ms and µs


def are_long_integers(cells: ColumnCells) -> bool:
    """Tells whether most are too long for a float, so that as numbers they would merge."""
    if max(cells.summary.highest, -cells.summary.lowest) < EXACT_INTEGERS:
        return False
    are_long = (abs(cells.numbers) >= EXACT_INTEGERS).sum() > cells.counts.present / 2
    return bool(are_long and cells.texts.str.contains(r"^[+-]?[0-9]+$").all())


def is_number_id(name: str, cells: ColumnCells) -> bool:
    """A measurement may also run 1, 2, 3, so the name or the length must hint at an id too."""
    n_distinct, are_whole, lowest, _, highest = cells.summary
    if not are_whole or n_distinct < 2:
        return False
    if INDEX_NAME.fullmatch(name):  # it repeats where frames were joined, or rows drawn twice
        return n_distinct >= min(MIN_ROWS, len(cells) / 2)
    if is_named_id(name, n_distinct, len(cells)):
        return True
    if not MIN_ROWS <= n_distinct == len(cells):
        return False
    if highest - lowest == n_distinct - 1 and WEAK_ID_NAME.search(name):
        return True
    are_times = any(start < lowest and highest < end for start, end in EPOCH_TIMES)
    same_length = lowest >= MIN_SERIAL_NUMBER and int(np.log10(lowest)) == int(np.log10(highest))
    return same_length and not are_times


def is_text_id(name: str, n_distinct: int, n_rows: int) -> bool:
    is_index = 1 < n_distinct == n_rows and INDEX_NAME.fullmatch(name) is not None
    return is_index or is_named_id(name, n_distinct, n_rows)


def is_named_id(name: str, n_distinct: int, n_rows: int) -> bool:
    if n_distinct < max(MIN_ROWS, MIN_DISTINCT_SHARE * n_rows):
        return False
    return (ID_NAME if n_distinct == n_rows else ENDS_IN_ID).search(name) is not None


def is_obvious_id(name: str) -> bool:
    """Tells whether the name alone explains why an id is left out."""
    return bool(ID_NAME.search(name) or WEAK_ID_NAME.search(name) or INDEX_NAME.fullmatch(name))


def names_subjects(name: str, n_distinct: int) -> bool:
    """Tells whether a column that is no row's id says whom or what each row is about."""
    is_named = SUBJECT_NAME.fullmatch(name) or ENDS_IN_ID.search(name)
    return n_distinct >= MIN_SUBJECTS and is_named is not None

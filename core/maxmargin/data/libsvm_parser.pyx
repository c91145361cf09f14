"""Splits LIBSVM text, `label qid:1 index:value ... # comment`, into arrays."""

import numpy as np

from libc.math cimport NAN, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport strtod
from libc.string cimport memchr, strncmp

cdef enum Fault:
    NONE, LABEL, PAIR, INDEX, LARGE_INDEX, VALUE

FAULTS = {
    LABEL: "is not a label, which is one number or several joined by commas",
    PAIR: "is not of the form index:value",
    INDEX: "has an index that is not a whole number, 0 or more",
    LARGE_INDEX: "has an index above {largest_index}, the largest allowed",
    VALUE: "has a value that is not a finite number",
}


class LineError(Exception):
    def __init__(self, line, token, fault):
        self.line, self.token, self.fault = line, token, fault


def parse(bytes text, int64_t largest_index):
    """For each row its label (NaN if it has none), line number and first entry; then the entries'
    indices, as written, and values; then, by row, the labels of those that have several."""
    label_sets = {}
    n_lines = text.count(b"\n") + text.count(b"\r") + 1
    n_pairs = text.count(b":")
    label_array, value_array = np.empty(n_lines), np.empty(n_pairs)
    line_array, start_array = np.empty((2, n_lines + 1), dtype=np.int64)
    index_array = np.empty(n_pairs, dtype=np.int32)
    cdef:
        double[::1] labels = label_array, values = value_array
        int64_t[::1] lines = line_array, starts = start_array
        int32_t[::1] indices = index_array
        const char* at = text  # followed by a zero byte, as every bytes object is
        const char* end = at + len(text)
        const char* token = at
        const char* colon
        int64_t line = 1, n_rows = 0, n_entries = 0
        bint first
        Fault fault = NONE

    with nogil:
        while at < end and not fault:
            if ends_line(at[0]):
                line += not (at[0] == c"\r" and at[1] == c"\n")
                at += 1
            elif is_space(at[0]):
                at += 1
            elif at[0] == c"#":
                while at < end and not ends_line(at[0]):
                    at += 1
            else:
                token = at
                while at < end and not (is_space(at[0]) or ends_line(at[0]) or at[0] == c"#"):
                    at += 1
                first = n_rows == 0 or lines[n_rows - 1] != line
                if first:
                    labels[n_rows], lines[n_rows], starts[n_rows] = NAN, line, n_entries
                    n_rows += 1
                colon = <const char*>memchr(token, c":", at - token)
                if colon == NULL:
                    if not first:
                        fault = PAIR
                    elif memchr(token, c",", at - token):
                        with gil:
                            label_sets[n_rows - 1] = several = read_labels(token, at)
                            fault = NONE if several else LABEL
                    elif not read_number(token, at, &labels[n_rows - 1]):
                        fault = LABEL
                elif strncmp(token, b"qid:", 4) != 0:
                    fault = read_index(token, colon, largest_index, &indices[n_entries])
                    if not fault and not read_number(colon + 1, at, &values[n_entries]):
                        fault = VALUE
                    n_entries += 1
    if fault:
        shown = token[:min(at - token, 100)].decode(errors="replace")
        raise LineError(line, shown, FAULTS[fault].format(largest_index=largest_index))
    starts[n_rows] = n_entries
    rows = label_array[:n_rows], line_array[:n_rows], start_array[:n_rows + 1]
    return *rows, index_array[:n_entries], value_array[:n_entries], label_sets


cdef list read_labels(const char* at, const char* end):
    """Empty unless all that the commas part are numbers."""
    cdef const char* comma
    cdef double label
    labels = []
    while at <= end:
        comma = <const char*>memchr(at, c",", end - at)
        if comma == NULL:
            comma = end
        if not read_number(at, comma, &label):
            return []
        labels.append(label)
        at = comma + 1
    return labels


cdef inline bint ends_line(char character) noexcept nogil:
    return character == c"\n" or character == c"\r"


cdef inline bint is_space(char character) noexcept nogil:
    return character == c" " or character == c"\t"


cdef Fault read_index(
    const char* at, const char* end, int64_t largest, int32_t* out
) noexcept nogil:
    cdef int64_t index = 0
    if at == end:
        return INDEX
    while at < end:
        if not c"0" <= at[0] <= c"9":
            return INDEX
        index = 10 * index + (at[0] - c"0")
        if index > largest:
            return LARGE_INDEX
        at += 1
    out[0] = <int32_t>index
    return NONE


cdef bint read_number(const char* start, const char* end, double* out) noexcept nogil:
    cdef:
        const char* at = start + (start[0] == c"-" or start[0] == c"+")
        char* stop
        double digits = 0, divisor = 1
        int n_digits = 0
        bint after_point = False
    # Up to 15 digits and their power of ten are exact doubles, so one division rounds correctly.
    while at < end and n_digits < 15:
        if c"0" <= at[0] <= c"9":
            digits = 10 * digits + (at[0] - c"0")
            divisor *= 10 if after_point else 1
            n_digits += 1
        elif at[0] == c"." and not after_point:
            after_point = True
        else:
            break
        at += 1
    if not n_digits:
        return False
    if at == end:
        out[0] = -digits / divisor if start[0] == c"-" else digits / divisor
        return True
    out[0] = strtod(start, &stop)
    return stop == end and isfinite(out[0]) and at[0] != c"x" and at[0] != c"X"

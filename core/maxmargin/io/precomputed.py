"""LIBSVM's files of kernel values, in which `0:i` gives a row's serial number."""

from dataclasses import replace

import numpy as np

from maxmargin.data.matrices import to_dense
from maxmargin.errors import InvalidInputError, Notice
from maxmargin.io.contents import MatrixContents


def for_training(
    contents: MatrixContents, *, is_precomputed: bool, notices: list[Notice]
) -> MatrixContents:
    n_rows, width = contents.shape
    if contents.index_base != 0 or width <= n_rows:
        return contents
    serials, in_order = to_dense(contents.x[:, [0]])[:, 0], np.arange(1, n_rows + 1)
    if not is_precomputed:
        if n_rows > 1 and np.array_equal(np.sort(serials), in_order):
            detail = (
                "Index 0 numbers the rows, as in LIBSVM's files of kernel values, but all were "
                'taken as features. For kernel values, set estimator.kernel to "precomputed".'
            )
            notices.append(Notice(code="likely_precomputed", detail=detail))
        return contents
    if len(wrong := np.flatnonzero(serials != in_order)):
        raise InvalidInputError(
            f"Row {wrong[0] + 1} of the kernel values begins with 0:{serials[wrong[0]]:g}, but "
            f"must begin with 0:{wrong[0] + 1}. Give all the rows, in the order of their columns.",
            code="invalid_kernel_matrix",
        )
    return replace(without_serials(contents), x=to_dense(contents.x[:, 1:]))


def without_serials(contents: MatrixContents) -> MatrixContents:
    return replace(contents, x=contents.x[:, 1:], index_base=1)

"""The pivoted Cholesky factorisation, by single pivots, by blocks and in place."""

import numpy as np
import pytest

from maxmargin.linalg import cholesky
from maxmargin.linalg.cholesky import DenseCholesky, PivotedCholesky, PseudoInverse

SIZE, RANK = 60, 25
ROWS = np.random.default_rng(0).normal(size=(SIZE, RANK))
GRAM = ROWS @ ROWS.T


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(cholesky, "PANEL", 8)
    monkeypatch.setattr(cholesky, "TILE", 16)


def ignore(done):
    pass


def test_single_pivots_and_blocks_build_one_factor():
    factor = PivotedCholesky(GRAM.diagonal(), np.full((RANK, SIZE), np.nan))
    for pivot in (7, 3):
        factor.add(pivot, GRAM[pivot])
    for offered in np.arange(SIZE).reshape(6, 10):
        pivots, triangle = factor.select(offered, GRAM[np.ix_(offered, offered)], 1e-8)
        if len(pivots):
            factor.add_block(pivots, triangle, lambda part, rows=pivots: GRAM[rows, part], 2)
        upper = factor.upper[: factor.rank]
        np.testing.assert_allclose(factor.residual, (GRAM - upper.T @ upper).diagonal(), atol=1e-9)
    assert factor.rank == RANK
    np.testing.assert_allclose(upper.T @ upper, GRAM, atol=1e-9)


@pytest.mark.parametrize(("deadline", "rank"), [(np.inf, RANK), (0, 8)])
def test_a_dense_factor_is_exact_on_its_pivots(deadline, rank):
    factor = DenseCholesky(GRAM.copy(), np.ones(SIZE), 2, ignore, 1e-8, deadline)
    assert (factor.rank, factor.cut_short) == (rank, rank < RANK)
    upper, order = np.triu(factor.upper[:rank]), factor.order
    np.testing.assert_allclose((upper.T @ upper)[:rank], GRAM[order[:rank]][:, order], atol=1e-9)


def test_the_pseudo_inverse_is_numpys():
    inverse = PseudoInverse(GRAM.copy(), GRAM.diagonal(), 2, ignore)
    np.testing.assert_allclose(inverse(np.eye(SIZE)), np.linalg.pinv(GRAM, 1e-10), atol=1e-10)

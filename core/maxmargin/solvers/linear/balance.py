"""Makes α meet the constraints that free biases impose, which a dual bound needs.

Each α is a flow from one class to another, and every class must give as much as it receives. With
two classes that is Σβ = 0.
"""

import numpy as np

from maxmargin.data.matrices import Floats, Indices

ROUNDING = 1e-14  # of the total flow


def balanced(
    alpha: Floats, costs: Floats, sources: Indices, sinks: Indices, n_classes: int
) -> Floats:
    """Flows near `alpha`, between 0 and their costs, that balance."""

    def between_classes(amounts: Floats) -> Floats:
        totals = np.bincount(sources * n_classes + sinks, amounts, n_classes**2)
        return totals.reshape(n_classes, n_classes).astype(np.float64)

    def excess(flows: Floats) -> Floats | None:
        surplus: Floats = flows.sum(axis=1) - flows.sum(axis=0)
        return surplus if np.abs(surplus).max() > ROUNDING * flows.sum() else None

    if (surplus := excess(between_classes(alpha))) is None:
        return alpha
    # A free α has no gradient, so moving those costs the dual almost nothing. They move as
    # currents do, each in proportion to its room.
    room = np.minimum(alpha, costs - alpha)
    conductance = between_classes(room)
    potential = np.linalg.lstsq(_laplacian(conductance + conductance.T), surplus)[0]
    currents = room * np.clip(potential[sinks] - potential[sources], -1, 1)
    moved: Floats = np.clip(alpha + currents, 0, costs)
    flows = between_classes(moved)
    if excess(flows) is None:
        return moved
    # Scale down what each class gives. Shares that balance are a stationary distribution of the
    # flows, which always exists.
    _, sizes, directions = np.linalg.svd(_laplacian(flows).T)
    stationary = directions[sizes <= ROUNDING * n_classes * sizes[0]]
    shares = stationary.sum(axis=1) @ stationary
    shares = np.where(shares > 1e-12, shares / shares.max(), 0)
    scaled: Floats = moved * shares[sources]
    return scaled


def _laplacian(links: Floats) -> Floats:
    laplacian: Floats = np.diag(links.sum(axis=1)) - links
    return laplacian

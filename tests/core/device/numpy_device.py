"""A device made of NumPy: it runs the device's logic anywhere, and is the GPU's oracle."""

from collections import Counter
from contextlib import nullcontext

import numpy as np

from maxmargin.kernels.device.base import MAY_FALL, MAY_RISE, N_BUCKETS, Device

FORMULAS = {
    "linear": lambda k, dot, norms, lengths: dot,
    "poly": lambda k, dot, norms, lengths: (k.gamma * dot + k.coef0) ** k.degree,
    "sigmoid": lambda k, dot, norms, lengths: np.tanh(k.gamma * dot + k.coef0),
    "rbf": lambda k, dot, norms, lengths: np.exp(-k.gamma * np.maximum(norms - 2 * dot, 0)),
    "exponential": lambda k, dot, norms, lengths: np.exp(
        -k.gamma * np.sqrt(np.where(norms - 2 * dot > 1e-14 * norms, norms - 2 * dot, 0))
    ),
    "cosine": lambda k, dot, norms, lengths: dot / np.where(lengths > 0, lengths, np.inf),
    "tanimoto": lambda k, dot, norms, lengths: np.divide(
        dot, norms - dot, out=np.ones_like(dot), where=norms - dot > 0
    ),
}


class NumpyDevice(Device):
    name, xp = "NumPy", np

    def __init__(self):
        self.room, self.crossed = 1 << 40, Counter()

    def working(self):
        return nullcontext()

    def free_bytes(self):
        return self.room

    def release_memory(self):
        pass

    def upload(self, values):
        self.crossed["up"] += values.nbytes
        return values.copy()

    def download(self, values, out=None):
        out = np.empty_like(values) if out is None else out
        np.copyto(out, values, casting="no")
        self.crossed["down"] += values.nbytes
        return out

    def host_array(self, size, dtype):
        memory = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
        return memory[-memory.ctypes.data % 64 :][: len(memory) - 64].view(dtype)

    def finish(self, kernel, products, norms, other_norms):
        both = np.add.outer(norms, other_norms), np.sqrt(np.outer(norms, other_norms))
        products[:] = FORMULAS[kernel.name](kernel, products, *both)

    def _values(self, kernel, first, second):
        products = first.values @ second.values.T
        self.finish(kernel, products, first.norms, second.norms)
        return products

    def add_short(self, kernel, source, terms, weights, target, targets, sums):
        terms, weights = terms[weights != 0], weights[weights != 0]
        sums += weights @ self._values(kernel, source.take(terms), target.take(targets))

    def add_stored(self, matrix, terms, weights, targets, sums):
        sums += weights.astype(float) @ matrix[np.ix_(terms, targets)]

    def tile_short(self, kernel, panel, members, out):
        taken = panel.take(members)
        self.tile_stored(self._values(kernel, taken, taken), np.arange(len(members)), out)

    def tile_stored(self, matrix, members, out):
        out[:] = 0
        at = np.minimum.outer(members, members), np.maximum.outer(members, members)
        out[:, : len(members)] = matrix[at]

    def shortlist(self, gradient, sides, boundary, members):
        rising = np.where(sides & MAY_RISE, -gradient, -np.inf)
        violations = np.column_stack([rising, np.where(sides & MAY_FALL, gradient, -np.inf)])
        listed = []
        for first, end in ((0, boundary), (boundary, len(gradient))):
            if n_buckets := min(N_BUCKETS, end - first):
                padding = ((0, -(end - first) % n_buckets), (0, 0))
                dealt = np.pad(violations[first:end], padding, constant_values=-np.inf)
                turns = dealt.reshape(-1, n_buckets, 2).argmax(axis=0)
                listed += [(first + turns * n_buckets + np.arange(n_buckets)[:, None]).ravel()]
        listed = np.concatenate([*listed, members])
        return np.column_stack([listed, gradient[listed]])

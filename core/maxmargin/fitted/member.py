"""One of the fits whose decision values a blend adds up."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from maxmargin.data.matrices import Floats, Matrix
from maxmargin.fitted.decision import STORED_FUNCTIONS, DecisionFunctions
from maxmargin.fitted.feature_map import FeatureMap
from maxmargin.states.arrays import Array
from maxmargin.states.shapes import POSITIVE, Aliased, Items, Stored, Where, Wrapper
from maxmargin.states.sizes import Sizes, field


@dataclass(frozen=True)
class Member(Stored):
    """It holds only what a prediction needs."""

    weight: Annotated[float, POSITIVE]
    functions: Annotated[DecisionFunctions, STORED_FUNCTIONS]
    intercepts: Annotated[Floats, Array("real", "machines")]
    feature_map: FeatureMap | None  # before a kernel; linear weights have absorbed theirs

    def __call__(self, x: Matrix, threads: int) -> Floats:
        """Returns its share of the decision values."""
        values = self.functions.expansion(self.feature_map(x) if self.feature_map else x, threads)
        values += self.intercepts
        if self.weight != 1:
            values *= self.weight
        return values

    def intercepts_at(self, x: Matrix) -> Floats:
        """Returns the part of that share which no term gives. Each region has its own."""
        values = np.tile(self.intercepts, (x.shape[0], 1))
        if regions := getattr(self.functions, "regions", None):
            values += regions.intercepts[regions(self.feature_map(x) if self.feature_map else x)]
        return self.weight * values

    @property
    def row_cost(self) -> float:
        mapping = self.feature_map.row_cost if self.feature_map else 0
        return mapping + self.functions.expansion.row_cost

    @classmethod
    def state_shape(cls, state: Any) -> Any:
        is_mapped = field(state, "feature_map") is not None
        kernel = field(state, "functions", "kernel", "name")
        fields = Where(
            cls.stored_fields(),
            lambda _: kernel != "precomputed" and not (is_mapped and kernel is None),
            "weights without a feature map, or a kernel with a formula",
        )
        width = "mapped" if is_mapped else "features"
        return Aliased(fields, {"functions": "machines", "kernel features": width})


class WithOwnSizes(Wrapper):
    """It has the model's features and machines, and vectors of its own."""

    def check(self, state: Any, sizes: Sizes, place: str) -> None:
        own = Sizes(sizes.format_version)
        own.update({name: sizes[name] for name in ("features", "machines")})
        self.inner.check(state, own, place)


MEMBERS = Where(
    Items(WithOwnSizes(Member)),
    lambda members: sum(member["weight"] for member in members) < 1,
    "of weights that add up to less than 1",
)

"""Kernels that fall from 1 as a distance grows: exp(−γ · distance)."""

from maxmargin.kernels.families.base import Kernel


class Decaying(Kernel):
    parameters = ("gamma",)
    separates_distinct_rows = positive_definite = True

    def largest_value(self, norm: float) -> float:
        return 1.0

    def exponent(self, norm: float) -> float:
        return self.gamma * norm

    def rounding(self, norm: float) -> float:
        return 1 + 2 * self.gamma * norm

"""All that the library knows of a kernel, but for its vector formula in `simd/formulas.h`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from maxmargin.data.matrices import Floats, Indices, Matrix, first_negative
from maxmargin.errors import InvalidInputError, quoted
from maxmargin.kernels.gamma import scale_gamma


class Graph(Protocol):
    """What a family needs of `exchange.onnx_graph.Graph`."""

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str: ...

    def sum_over_features(self, x: str, vectors: str, term: Callable[[str, str], str]) -> str: ...

    def refusal(self, cause: str) -> InvalidInputError: ...


@dataclass(frozen=True)
class Kernel(ABC):
    """A family is a subclass, and a kernel its instance.

    A `norm` is a row's product with itself: its squared length, or Σ|x| for the products that are
    not dot products (see `simd/tiles.h`).
    """

    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 3

    name: ClassVar[str]  # in requests, model files and the list of vector formulas
    title: ClassVar[str]
    parameters: ClassVar[tuple[str, ...]] = ()  # the constants above that it uses
    libsvm_name: ClassVar[str | None] = None  # if LIBSVM has it
    default_scale: ClassVar[str | None] = None  # if standardising would spoil its rows
    takes_negatives: ClassVar[bool] = True
    has_gradient: ClassVar[bool] = True
    is_precomputed: ClassVar[bool] = False  # whether a row holds kernel values, not features

    # Each of these permits a shortcut, so False is always safe.
    is_linear: ClassVar[bool] = False
    of_distance: ClassVar[bool] = False  # a function of x − z alone
    separates_distinct_rows: ClassVar[bool] = False  # strictly positive definite

    min_float32_norm: ClassVar[float] = 0.0  # if a shorter row would lose its digits in float32

    @property
    @abstractmethod
    def positive_definite(self) -> bool:
        """Tells whether its values are dot products in some feature space."""

    @property
    def conditionally_positive_definite(self) -> bool:
        """Tells whether it acts as a positive definite one under coefficients that sum to 0. That
        is enough for a margin and a duality gap, in a machine with a free intercept."""
        return self.positive_definite

    @property
    def gamma_only_scales(self) -> bool:
        """Tells whether γ only multiplies all values, as C does, so that a search can leave it."""
        return False

    def scale_gamma(self, x: Matrix, weights: Floats) -> float:
        """Returns the γ that "scale" stands for."""
        return scale_gamma(x, weights)

    def typical_value(self, x: Matrix, numbers: Indices) -> float:
        """Returns a row's typical value against itself, which a search's C must make up for."""
        return 1.0

    def exponent(self, norm: float) -> float:
        """Returns how much a kernel that decays with a distance amplifies the rounding of norms."""
        return 0.0

    def check_rows(
        self, x: Matrix, numbers: Indices | range, name_of: Callable[[int], Any] = int
    ) -> None:
        """Refuses a value that the kernel cannot take, by its row's number and column's name."""
        if not self.takes_negatives and (at := first_negative(x)):
            raise InvalidInputError(
                f"Row {numbers[at[0]]} is negative in column {quoted(name_of(at[1]))}, and the "
                f"{self.name} kernel takes only values of 0 or more, such as counts. Leave that "
                'column out, or use another kernel, such as "laplacian".',
                code="negative_value",
            )

    @abstractmethod
    def largest_value(self, norm: float) -> float:
        """Returns a bound on |k| among rows up to this norm. If positive definite, it is k(x,
        x)."""

    @abstractmethod
    def rounding(self, norm: float) -> float:
        """Returns a bound on a value's error, in units of the working precision."""

    @abstractmethod
    def to_onnx(self, graph: Graph, x: str, vectors: str, gammas: Floats) -> str:
        """Returns the values of the rows of `x` against the columns of `vectors`.

        `gammas` is γ for each vector, since onnxruntime rounds a scalar factor to float32.
        """

    def gradient(self, x: Floats, vectors: Matrix, values: Floats, factors: Floats) -> Floats:
        """Σⱼ factors[i, j] · ∇k(xᵢ, vectorⱼ) for each row xᵢ, given the `values` k(xᵢ, vectorⱼ).

        A term counts as 0 where it has a kink.
        """
        raise NotImplementedError

    @property
    def constants(self) -> dict[str, Any]:
        """Returns each constant's value, or None if the family has no use for it."""
        names = ("gamma", "degree", "coef0")
        return {name: getattr(self, name) if name in self.parameters else None for name in names}

    def to_state(self) -> dict[str, Any]:
        return {"name": self.name, "gamma": self.gamma, "coef0": self.coef0, "degree": self.degree}

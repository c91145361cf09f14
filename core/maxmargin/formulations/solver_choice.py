"""The solvers of `SVC`: what each can do, what is refused, and what "auto" picks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from maxmargin.data.matrices import Matrix, is_sparse
from maxmargin.errors import InvalidInputError, listed
from maxmargin.kernels.families import Kernel
from maxmargin.solvers.dual import qp
from maxmargin.solvers.dual.base import DualSolver
from maxmargin.solvers.dual.platt import Platt
from maxmargin.solvers.dual.smo import Smo
from maxmargin.solvers.linear.smooth_losses import SMOOTH_LOSSES

LOSSES = ("hinge", *SMOOTH_LOSSES)
HINGES = ("hinge", "squared_hinge")
PENALTIES = ("l2", "l1")


class Solver(NamedTuple):
    # A solver that is not on kernel values works on explicit features: those of the linear kernel,
    # or of Nyström's method. Only such a one can fit the classes jointly.
    on_kernel_values: type[DualSolver] | None = None
    has_dual: bool = True
    options: tuple[str, ...] = ()
    indefinite: bool = True  # whether it takes a kernel that is not positive definite
    max_rows: Callable[[Kernel, int], int] | None = None  # in a machine, given the features
    losses: tuple[str, ...] = ("hinge",)
    penalties: tuple[str, ...] = ("l2",)
    streams: bool = False  # whether it computes Nyström features anew for each product


def _max_rows_for_qp(kernel: Kernel, n_features: int) -> int:
    thin = min(qp.MAX_THIN_ROWS, qp.MAX_THIN_COST // n_features**2)
    return max(qp.MAX_ROWS, thin if kernel.is_linear else 0)


STREAMED = "streamed_newton"
SOLVERS = {
    "smo": Solver(Smo, losses=HINGES),
    "platt": Solver(Platt, losses=HINGES),
    "qp": Solver(qp.Qp, indefinite=False, max_rows=_max_rows_for_qp),
    "dual_cd": Solver(losses=HINGES),
    "primal_newton": Solver(losses=tuple(SMOOTH_LOSSES), penalties=PENALTIES),
    STREAMED: Solver(losses=HINGES, streams=True),
    "sgd": Solver(has_dual=False, options=("batch_size", "learning_rate")),
    "subgradient": Solver(has_dual=False, options=("learning_rate",)),
}
OPTIONS = {"batch_size": 1, "learning_rate": 1.0}  # with their defaults
AUTOMATIC = ("smo", "dual_cd", "primal_newton")
# Up to either of these sizes SMO takes well under a second on a linear kernel.
SMALL_ROWS = 2000
SMALL_WORK = 2e8  # rows² × entries in a row


class Request(NamedTuple):
    """The parameters that narrow the choice of a solver."""

    kernel: Kernel
    hard_margin: bool
    joint: bool
    n_components: int | str | None
    options: tuple[str, ...]  # those that were given
    loss: str = "hinge"
    penalty: str = "l2"
    is_multilabel: bool = False


def _needs(request: Request) -> dict[str, Callable[[Solver], bool]]:
    """What the request asks for, as a message names it, and the test of a solver for each."""
    kernel = request.kernel
    needs: dict[str, Callable[[Solver], bool]] = {}
    if request.joint:
        needs['multiclass "weston_watkins"'] = lambda s: not (s.on_kernel_values or s.streams)
    if request.n_components == "auto":
        needs['n_components "auto"'] = lambda s: s.has_dual and not s.on_kernel_values
    elif request.n_components is not None:
        needs["n_components"] = lambda s: not s.on_kernel_values
    elif not kernel.is_linear:
        needs[f"the {kernel.name} kernel without n_components"] = lambda s: bool(s.on_kernel_values)
        if not kernel.positive_definite:
            needs["a kernel that is not positive definite"] = lambda s: s.indefinite
    if request.hard_margin:
        needs["a hard margin"] = lambda s: s.has_dual
    if request.is_multilabel:
        needs["several labels for a row"] = lambda s: s.has_dual
    if request.penalty != "l2":
        needs[f"the {request.penalty} penalty"] = lambda s: request.penalty in s.penalties
    return needs | {name: partial(_has_option, name) for name in request.options}


def _has_option(name: str, solver: Solver) -> bool:
    return name in solver.options


def _for_loss(loss: str) -> list[str]:
    return [name for name, solver in SOLVERS.items() if loss in solver.losses]


def able_solvers(request: Request) -> list[str]:
    needs, names = _needs(request), _for_loss(request.loss)
    names = [name for name in names if not (SOLVERS[name].streams and request.kernel.is_linear)]
    return [name for name in names if all(test(SOLVERS[name]) for test in needs.values())]


def check_request(solver: str, request: Request) -> None:
    if request.hard_margin:
        _check_hard_margin(request)
    _check_loss(request)
    if request.joint and request.n_components == "auto":
        raise _refusal('With multiclass "weston_watkins", give n_components a number.')
    able, needs = able_solvers(request), _needs(request).items()
    if not able:
        each = "; ".join(f"{what} needs {_names(test, request.loss)}" for what, test in needs)
        raise _refusal(f"No solver takes all of this: {each}.{_kernel_remedy(request)}")
    if solver == "auto":
        if not set(able) & set(AUTOMATIC):
            raise _refusal(
                f'{" and ".join(request.options)} cannot go with the solver "auto", which picks '
                f"among {listed(AUTOMATIC)}. Name a solver: {listed(able)}."
            )
    elif solver not in able:
        unmet = " or ".join(what for what, test in needs if not test(SOLVERS[solver]))
        unmet = unmet or (
            f"the {request.loss} loss"
            if solver not in _for_loss(request.loss)
            else "the linear kernel"
        )
        remedy = "" if SOLVERS[solver].on_kernel_values else _kernel_remedy(request)
        raise _refusal(
            f"The solver {solver!r} does not take {unmet}. The solvers for these parameters are "
            f"{listed(able)}.{remedy}"
        )


def check_size(solver: str, request: Request, n_rows: int, n_features: int) -> None:
    """`n_rows` is that of the largest machine."""
    limit = SOLVERS[solver].max_rows if solver in SOLVERS else None
    if limit is not None and n_rows > (most := limit(request.kernel, n_features)):
        others = [name for name in able_solvers(request) if SOLVERS[name].max_rows is None]
        raise InvalidInputError(
            f"The solver {solver!r} takes at most {most:,} rows in a machine with this kernel and "
            f"{n_features} features, and here one has {n_rows:,}. Use one of {listed(others)}.",
            code="too_large",
        )


def choose_solver(request: Request, x: Matrix, n_rows: int) -> str:
    """`n_rows` is that of the largest machine. SMO's work grows with their square, but where both
    take moments it wins for its more exact answer."""
    able = [name for name in able_solvers(request) if name in AUTOMATIC]
    if len(able) == 1:
        return able[0]
    if request.loss != "hinge":
        return "dual_cd"
    entries = x.nnz / x.shape[0] if is_sparse(x) else x.shape[1]
    is_small = n_rows <= SMALL_ROWS or n_rows**2 * entries <= SMALL_WORK
    return "smo" if is_small or request.hard_margin else "dual_cd"


def _check_loss(request: Request) -> None:
    if request.loss == "hinge":
        if request.penalty == "l1":
            raise _refusal('The l1 penalty goes with the loss "squared_hinge" or "logistic".')
        return
    subject = f"The {request.loss} loss" if request.penalty == "l2" else "The l1 penalty"
    is_linear_only = request.loss not in HINGES or request.penalty == "l1"
    for is_unfit, remedy in (
        (is_linear_only and not request.kernel.is_linear, 'the kernel "linear"'),
        (is_linear_only and request.n_components is not None, "no n_components"),
        (request.hard_margin, "a C in place of a hard margin"),
        (request.joint, 'multiclass "ovo" or "ovr"'),
    ):
        if is_unfit:
            raise _refusal(f"{subject} needs {remedy}.")


def _check_hard_margin(request: Request) -> None:
    if not request.kernel.conditionally_positive_definite:
        raise _refusal(
            "A hard margin needs a positive definite kernel, such as rbf, linear, or poly with a "
            "coef0 of 0 or more. With this one, give a C instead."
        )
    if request.joint:
        raise _refusal(
            'A hard margin goes with multiclass "ovo" or "ovr". With "weston_watkins", give a C.'
        )
    if request.n_components is not None:
        raise _refusal(
            "An approximate kernel cannot decide whether a hard margin exists: leave n_components "
            "out, or give a C instead."
        )


def _names(test: Callable[[Solver], bool], loss: str) -> str:
    return " or ".join(repr(name) for name in _for_loss(loss) if test(SOLVERS[name]))


def _kernel_remedy(request: Request) -> str:
    if request.kernel.is_linear or request.n_components is not None:
        return ""
    return ' Or use the kernel "linear", or approximate this one with n_components.'


def _refusal(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_parameter")

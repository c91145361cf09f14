"""A support vector machine whose decision values are blended with those of further fits."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from maxmargin.errors import InvalidInputError, advised
from maxmargin.estimators.feature_learner import FeatureLearner
from maxmargin.estimators.parameters import (
    DECLARED,
    MEMBER_PARAMETERS,
    PARAMETERS,
    plain,
    with_parameters,
)
from maxmargin.fitted.solution import Solution
from maxmargin.formulations.fit import Fit, FitPath, T
from maxmargin.kernels.families.tabulated import Tabulated
from maxmargin.monitor import MonitorPart
from maxmargin.solvers.certificate import certify


@with_parameters
class Blending(FeatureLearner[T]):
    """Its own fit is the lead, whose machines and support vectors the blend lists."""

    blend: Sequence[Mapping[str, Any]] | None = DECLARED

    def _member(self, given: Mapping[str, Any]) -> Self:
        plainly = {"blend": None, "probability": False, "warm_start": False, "random_state": None}
        changes = {name: value for name, value in given.items() if name != "weight"}
        return self.unfitted_copy(**plainly, seed=self._seed).set_params(**changes)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for number, given in enumerate(self.blend or ()):
            with _in_member(number):
                (member := self._member(given))._check_parameters()
            for one in (self, member):
                if isinstance(one.kernel_family, Tabulated) or one.get_params()["solver"] == "sgd":
                    raise InvalidInputError(
                        'A blend needs kernels with a formula, and another solver than "sgd".',
                        code="invalid_parameter",
                    )

    def _check_rows(self, targets: T, n_features: int) -> None:
        super()._check_rows(targets, n_features)
        for number, given in enumerate(self.blend or ()):
            with _in_member(number):
                self._member(given)._check_rows(targets, n_features)

    def _fit_machines(self, fit: Fit[T]) -> Solution:
        """The lead comes first, so that a time limit costs the members. One that the limit cuts
        short would only pull the answers towards a constant, so the others share its weight."""
        if not self.blend:
            return super()._fit_machines(fit)
        monitor, path, rows = fit.monitor, fit.path, fit.targets.rows
        members = list(map(self._member, self.blend))
        for member in members:
            member.kernel_family.check_rows(
                fit.x, rows if path.numbers is None else path.numbers[rows]
            )
        monitor.begin_fit(1 + len(members))
        lead = super()._fit_machines(replace(fit, monitor=MonitorPart(monitor, 0)))
        fitted, worst, total = [], lead.optimality, 1.0
        for number, (member, given) in enumerate(zip(members, self.blend, strict=True)):
            own, solution = FitPath(numbers=path.numbers, feature_maps=path.feature_maps), None
            if monitor.seconds_left > 0:
                part = MonitorPart(monitor, 1 + number)
                solution = member._fit_machines(Fit(fit.x, fit.targets, part, [], own))
                path.learning_seconds += own.learning_seconds
            if solution is None or solution.ran_out_of_time:
                worst, total = certify("time_limit", 0), total - given["weight"]
                cause = f"The time limit came before blend[{number}] was fitted: it is left out."
                fit.notices.append(
                    advised("not_converged", cause, "Allow more time.", suggested=["time_limit"])
                )
            else:
                fitted.append((solution, given["weight"]))
                worst = solution.optimality if worst["converged"] else worst
        optimality = lead.optimality.copy()
        if optimality["converged"] and not worst["converged"]:
            optimality["converged"], optimality["stop_reason"] = False, worst["stop_reason"]
            optimality["kkt_violation"] = worst["kkt_violation"]
        others = [solution.as_member(float(weight / total)) for solution, weight in fitted]
        return replace(lead, optimality=optimality, members=others)

    def _members_given(self, lead: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Returns the same members, for a lead whose parameters become these."""
        changed = {
            name: getattr(self, name)
            for name in MEMBER_PARAMETERS
            if name in lead
            and getattr(self, name)
            != (PARAMETERS[name].default if lead[name] is None else lead[name])
        }
        return [plain({**changed, **given}) for given in self.blend or ()]

    def with_gamma(self, gamma: float) -> Self:
        return self.unfitted_copy(gamma=gamma, blend=self._members_given({"gamma": gamma}))

    def resolved_parameters(self) -> dict[str, Any]:
        """A member makes its own automatic choices, and does not take those of the lead."""
        resolved = super().resolved_parameters()
        return resolved | {"blend": self._members_given(resolved) or None}


@contextmanager
def _in_member(number: int) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"In blend[{number}]: {error}", code=error.code) from None

"""Writes the library's declarations of estimators as a module that the console's forms import."""

import json

from maxmargin.data.tables import MISSING_MARKERS
from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.parameters import PARAMETERS
from maxmargin.formulations.solver_choice import SOLVERS
from maxmargin.io.formats import READERS
from maxmargin.kernels.families import FAMILIES, make_kernel

EXPORTS = {
    "TASKS": {name: estimator.task for name, estimator in ESTIMATORS.items()},
    "KERNELS": {name: family.title for name, family in FAMILIES.items()},
    "INDEFINITE": [name for name in FAMILIES if not make_kernel(name).positive_definite],
    "OF_DISTANCE": [name for name, family in FAMILIES.items() if family.of_distance],
    "WITHOUT_NEGATIVES": [name for name, family in FAMILIES.items() if not family.takes_negatives],
    "SOLVERS": {
        name: {
            "isExact": bool(solver.on_kernel_values),
            "hasDual": solver.has_dual,
            "takesIndefinite": solver.indefinite,
        }
        for name, solver in SOLVERS.items()
    },
    "READERS": list(READERS),
    "MARKERS": sorted(MISSING_MARKERS - {""}),
    "DECLARED": {
        name: {
            "usual": declared.default,
            "onlyWith": None if declared.only_for else declared.only_with,
        }
        for name, declared in PARAMETERS.items()
    },
}
MODULE = "".join(f"export const {name} = {json.dumps(EXPORTS[name])};\n" for name in EXPORTS)

"""What the library declares of its estimators, as a module that the console's forms import."""

import json

from maxmargin.estimators import ESTIMATORS
from maxmargin.estimators.parameters import PARAMETERS
from maxmargin.kernels.families import FAMILIES

EXPORTS = {
    "TASKS": {name: estimator.task for name, estimator in ESTIMATORS.items()},
    "KERNELS": {name: family.title for name, family in FAMILIES.items()},
    "DECLARED": {
        name: {"usual": declared.default, "onlyWith": declared.only_with}
        for name, declared in PARAMETERS.items()
    },
}
MODULE = "".join(f"export const {name} = {json.dumps(EXPORTS[name])};\n" for name in EXPORTS)

"""From data and fields to a model.

`front_door.train` and the service's jobs both go through `plan`, which checks the `fields`, gives
the columns their `roles`, and builds a `Training`. That fits, validates and scores.
"""

from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples

__all__ = ["Examples", "Training"]

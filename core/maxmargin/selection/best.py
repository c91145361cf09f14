"""The search for the best model: the default one, further kernel families, and a blend of them."""

import math
from dataclasses import dataclass

from maxmargin.monitor import Monitor
from maxmargin.selection.default import Default
from maxmargin.selection.search import REFIT_SHARE, Rounds, Verdict
from maxmargin.selection.trials import key_of, ranked

DEFAULT_TIME_LIMIT_S = 300.0
MIN_SCORED, MAX_REPEATS = 1000, 3  # the default folds are repeated until they score so many rows
MAX_MOVES = 4  # in a recipe's climb
MAX_MEMBERS = 5
FIRST_SHARE = 0.3  # of the progress
SAFETY = 1.5  # over an estimate of seconds
MAX_FINAL_SHARE, FINISHING_SHARE = 0.4, 0.1  # of the limit: for the final fit, and for all else


@dataclass(kw_only=True)
class Best(Default):
    """It chooses all that `fixed` does not name, and goes on until its time is nearly used."""

    time_limit_s = DEFAULT_TIME_LIMIT_S

    @property
    def default_repeats(self) -> int:
        return min(MAX_REPEATS, math.ceil(MIN_SCORED / len(self.examples.rows)))

    def rounds(self, monitor: Monitor, limit: float) -> Rounds:
        self._limit = limit
        shared = yield from self._first_rounds(monitor, FIRST_SHARE)
        is_whole = monitor.seconds_left > self._reserve
        recipes = {key_of(one): one for one in self.recipes.further() + self.recipes.linear()}
        for number, recipe in enumerate(recipes.values(), start=1):
            if monitor.seconds_left <= self._reserve:
                break
            end = FIRST_SHARE + (1 - FIRST_SHARE) * number / len(recipes)
            with monitor.reserving(self._reserve):
                axes = self._axes_or_none(recipe | shared, monitor, is_thorough=True)
            yield from self._tune(recipe | shared, axes, end, 1 if "seed" in recipe else MAX_MOVES)
        with monitor.reserving(self._reserve - FINISHING_SHARE * limit / 2):
            n_members = MAX_FINAL_SHARE * limit / (SAFETY * self._final_seconds(1) or 1)
            winner = self._winner(monitor, min(MAX_MEMBERS, int(n_members)))
        return Verdict(winner, is_whole, self._reserve - FINISHING_SHARE * limit / 2)

    @property
    def _reserve(self) -> float:
        if not self._leader:
            return REFIT_SHARE * self._limit
        final = min(SAFETY * self._final_seconds(MAX_MEMBERS), MAX_FINAL_SHARE * self._limit)
        return final + FINISHING_SHARE * self._limit

    def _final_seconds(self, n_members: int) -> float:
        """Estimates from the leaders' folds what so many members take to fit on all rows."""
        leaders, n_rows = (
            ranked(self.trials, self.sweeper.metric)[:MAX_MEMBERS],
            len(self.examples.rows),
        )
        each = (
            one["timing"]["fit"] * (n_rows / one["n_rows"]) ** 2 + one["timing"]["learning"]
            for one in leaders
        )
        return n_members * max(each, default=0)

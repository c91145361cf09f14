import numpy as np
import pytest
from scipy.signal import lfilter

from maxmargin import SVR, Monitor
from maxmargin.data.tables import Dates, Table
from maxmargin.training.training import Training
from maxmargin.validation.time_order import ordered_by, telling_date
from tests.core.cases import examples

RANDOM = np.random.default_rng(0)
DAYS, (NOISE, OTHER) = 19_000.0 + np.arange(300), RANDOM.normal(size=(2, 300))
TREND = np.arange(300) / 100 + NOISE
SHUFFLED, COPIED = RANDOM.permutation(300), np.repeat(np.arange(300), 4)
BIRTHDAYS = RANDOM.uniform(-10_000, 12_000, 300).round()


def dated(y, days=DAYS, name="day"):
    return examples(Table({"other": OTHER, name: Dates(days)}), y)


@pytest.mark.parametrize(
    "given",
    [
        dated(TREND),
        dated(TREND[SHUFFLED], DAYS[SHUFFLED]),
        dated(TREND[SHUFFLED], 30.0 * SHUFFLED),
        dated(TREND, DAYS // 10),
        dated(lfilter([1], [1, -0.7], NOISE)),
        dated(np.where(TREND + OTHER > 1.5, "late", "early")),
        dated(np.digitize(TREND, [1, 2])),
    ],
    ids=["trend", "shuffled", "months", "ties", "dependent", "two classes", "three classes"],
)
def test_a_date_that_the_target_moves_along_is_found(given):
    assert telling_date(given) == "day"


@pytest.mark.parametrize(
    "given",
    [
        dated(NOISE),
        dated(NOISE).take(COPIED),
        dated(BIRTHDAYS / 3000 + NOISE, BIRTHDAYS),
        dated(TREND, name="DateOfBirth"),
        dated(TREND, DAYS // 100),
        dated(DAYS > 19_150),
        dated(TREND, np.where(OTHER > 0, np.nan, DAYS)),
        examples(DAYS[:, None], TREND),
    ],
    ids=["noise", "copies", "ages", "named", "few dates", "one class first", "gaps", "matrix"],
)
def test_any_other_date_is_only_a_feature(given):
    assert telling_date(given) is None


def test_chance_seldom_makes_a_date_matter():
    targets = [RANDOM.random(300) < share for share in np.linspace(0.02, 0.5, 200)]
    assert sum(telling_date(dated(y)) is not None for y in targets) <= 1


def test_a_few_rows_without_a_date_are_only_trained_on():
    given = dated(TREND, np.where(np.arange(300) % 50, DAYS, np.nan))
    given = ordered_by(given, telling_date(given))
    scores = Training(given, SVR(), time="day").run(Monitor()).model.metrics["validation"]
    assert (scores["time"], scores["n_rows"]) == ("day", 250)
    assert set(given.times[::50]) == {DAYS[1]}

import numpy as np
import pytest
from scipy import sparse

from maxmargin.data.tables import Categorical, Dates, Table
from maxmargin.preprocessing.columns.text import Texts
from maxmargin.preprocessing.drift import measure_drift
from maxmargin.preprocessing.preprocessor import Preprocessor
from maxmargin.preprocessing.profile import Profile


def sample(n_rows, seed):
    random = np.random.default_rng(seed)
    return {
        "age": random.integers(18, 90, n_rows).astype(float),
        "balance": np.where(random.random(n_rows) < 0.05, np.nan, random.lognormal(6, 1, n_rows)),
        "claims": (random.random(n_rows) < 0.08) * random.exponential(size=n_rows),
        "day": Dates(19000.0 + random.integers(365, size=n_rows)),
        "job": Categorical.from_cells(
            random.choice(list("abcd"), n_rows, p=[0.6, 0.3, 0.095, 0.005])
        ),
        "town": Categorical.from_cells(map(str, random.integers(500, size=n_rows))),
        "note": Texts.from_cells("so " * count for count in random.integers(1, 9, n_rows)),
    }


def fitted(data):
    preprocessor = Preprocessor.fit(data, np.ones(data.shape[0]), "standard", [])
    return Profile.fit(preprocessor, data), preprocessor


PROFILE = fitted(Table(sample(2000, 0)))


def moved(columns, profile=PROFILE):
    notices = []
    figures = measure_drift(*profile, Table(columns), notices)
    profile[0].unusual(profile[1], Table(columns), notices)
    return [column["name"] for column in figures if column["moved"]], notices


@pytest.mark.parametrize("n_trained", [30, 2000])
@pytest.mark.parametrize("n_rows", [1, 5, 100, 3000])
def test_a_fresh_sample_has_not_moved(n_trained, n_rows):
    profile = fitted(Table(sample(n_trained, 0)))
    assert [moved(sample(n_rows, seed), profile)[0] for seed in range(1, 9)] == [[]] * 8


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("balance", lambda cells: 100 * cells, "its median is"),
        ("claims", lambda cells: 100 * cells, "other proportions"),
        ("age", lambda cells: np.nan * cells, "100% of its cells are missing, against 0%"),
        ("day", lambda cells: Dates(cells.days + 200), "against 2022-"),
        ("job", lambda cells: Categorical(cells.codes, list("wxyz")), "training never saw"),
        ("job", lambda cells: Categorical(cells.codes, cells.categories[::-1]), "proportions"),
        (
            "job",
            lambda cells: Categorical(cells.codes, ["NA"] * 4),
            "100% of its cells are missing",
        ),
        ("note", lambda cells: Texts.from_cells(5 * cells.cells), "characters"),
    ],
)
def test_a_change_is_named_with_its_figures(name, change, said):
    columns = sample(500, 1)
    names, notices = moved(columns | {name: change(columns[name])})
    assert names == [name]
    assert notices[0]["code"] == "drift"
    assert said in notices[0]["detail"]


def test_one_wild_value_is_out_of_range_and_no_drift():
    columns = sample(500, 1)
    columns["age"][7] = 4000
    names, (notice,) = moved(columns)
    assert (names, notice["code"]) == ([], "out_of_range")
    assert (
        "'age' has 1 value(s) far outside the range of training, such as 4,000 in row 7"
        in notice["detail"]
    )


def start_of_warning(profile, preprocessor, inside, outside):
    """Bisects the first column, as any caller can."""
    while (middle := inside / 2 + outside / 2) not in (inside, outside):
        is_far = profile.unusual(preprocessor, np.array([[middle]]), []).out_of_range
        inside, outside = (inside, middle) if is_far else (middle, outside)
    return inside


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_where_the_warning_starts_does_not_tell_the_extremes(unit):
    starts = set()
    for low, high in np.random.default_rng(0).uniform([20, 80], [24, 84], (10, 2)) * unit:
        profile, preprocessor = fitted(np.linspace(low, high, 50)[:, None])
        below, above = (start_of_warning(profile, preprocessor, low, far) for far in (-1e20, 1e20))
        assert 2 <= (low - below) / (high - low) <= 3.25
        assert 2 <= (above - high) / (high - low) <= 3.25
        starts.add((below, above))
    assert len(starts) <= 3


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_unusual_cells_of_a_matrix_are_counted(form):
    profile, preprocessor = fitted(form(np.random.default_rng(0).normal(size=(100, 3)) * [1, 1, 0]))
    rows = form([[0, 3, 50], [np.nan, -50, 0], [50, 50, 0]])
    assert profile.unusual(preprocessor, rows, []) == (1, 0, 3)

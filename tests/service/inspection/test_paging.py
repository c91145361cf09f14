"""Pages of a model's features and columns add up to the answer without paging."""

import pytest

from tests.service.harness import problem

N_FEATURES = 300_000  # so many that a child writes the whole answer, in pieces


@pytest.fixture(scope="module")
def wide(service):
    lines = ["0 1:1", f"1 {N_FEATURES}:4", "0 2:2", "1 7:1"]
    return service.train(x=lines, estimator={"kernel": "linear"}, validation="none")


@pytest.fixture(scope="module")
def mixed(service):
    rows = [
        {"town": "abc"[day % 3], "when": f"2024-{day % 12 + 1:02}-{day:02}", "size": day % 5}
        | {"kind": "xy"[day % 2]}
        for day in range(1, 29)
    ]
    return service.train(x=rows, y=[0, 0, 1, 1] * 7, validation="none")


def test_a_matrix_is_paged(wide):
    names = [f"x{number}" for number in range(N_FEATURES)]
    whole = wide.get("preprocessing")
    assert [column["name"] for column in whole["columns"]] == names
    assert whole["encoded_features"] == wide.get()["features"] == names
    for offset, limit in (0, 0), (16_380, 10), (N_FEATURES - 2, 5), (N_FEATURES + 1, 5):
        span = slice(offset, offset + limit)
        page = wide.get("preprocessing", offset=offset, limit=limit)
        assert page == whole | {name: whole[name][span] for name in ("columns", "encoded_features")}
        version = wide.get(offset=offset, limit=limit)
        assert (version["features"], version["n_features"]) == (names[span], N_FEATURES)


def test_a_tables_page_has_the_encoded_features_of_its_columns(mixed):
    whole = mixed.get("preprocessing")
    assert {column["type"] for column in whole["columns"]} == {"categorical", "date", "numeric"}
    encoded = []
    for at, column in enumerate(whole["columns"]):
        page = mixed.get("preprocessing", offset=at, limit=1)
        assert page["columns"] == [column]
        assert all(name.startswith(column["name"]) for name in page["encoded_features"])
        encoded += page["encoded_features"]
    assert encoded == whole["encoded_features"]
    assert mixed.get(offset=1)["features"] == ["when", "size", "kind"]
    assert "limit" in problem(mixed.service.get(f"{mixed.path}/preprocessing?limit=-1"))

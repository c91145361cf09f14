import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.service.harness import TWO_POINTS, codes, ok, problem

BIRD = {
    "island": "Dream",
    "bill_length_mm": 50,
    "bill_depth_mm": 19.5,
    "flipper_length_mm": 196,
    "body_mass_g": 3900,
    "sex": "male",
    "year": 2008,
}


@pytest.fixture(scope="module")
def matrix(service):
    random = np.random.default_rng(0)
    x = random.normal(size=(60, 4))
    return service.train(x=x.tolist(), y=x[:, :3].argmax(axis=1).tolist(), scale="standard")


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_the_answer_has_only_what_was_asked_for(penguins):
    assert ok(penguins.ask([BIRD])) == {
        "model": penguins.job["model"],
        "version": 1,
        "predictions": ["Chinstrap"],
        "classes": ["Adelie", "Chinstrap", "Gentoo"],
        "warnings": [],
    }
    assert np.argmax(ok(penguins.ask([BIRD], scores=True))["scores"][0]) == 1


def test_a_table_row_in_any_form_gives_one_answer(penguins):
    forms = [
        list(BIRD.values()),
        dict(reversed(BIRD.items())),
        {f" {key.upper()}": value for key, value in BIRD.items()} | {" ISLAND": "dream "},
        {**BIRD, "species": "Gentoo"},
    ]
    answer = ok(penguins.ask(forms, decision_values=True))
    assert (
        np.ptp(np.vstack([answer["decision_values"], penguins.values([BIRD])]), axis=0).max() < 1e-9
    )
    assert answer["warnings"] == []


def test_a_missing_category_is_one_of_its_own(penguins):
    null, marked, male = penguins.values([{**BIRD, "sex": sex} for sex in (None, "NA", "male")])
    assert list(null) == list(marked) != list(male)


def test_a_matrix_row_in_any_form_gives_one_answer(service, matrix):
    alone = matrix.values([[0, 1.5, 0, -2]])[0]
    forms = [
        {"indices": [3, 1], "values": [-2, 1.5]},
        "2:1.5 4:-2",
        "7 qid:1 4:-2 2:1.5 # with a label",
        {"x0": 0, "x1": 1.5, "x2": 0, "x3": -2},
        [0, 1.5, 0, -2],
    ]
    for values in (*matrix.values(forms * 30), *(matrix.values([row])[0] for row in forms)):
        assert values == pytest.approx(alone, abs=1e-9)
    response = service.post(
        f"{matrix.path}/predict?decision_values=true",
        content=npy(np.float32([[[0, 1.5], [0, -2]]])),
        headers={"content-type": "application/x-npy"},
    )
    assert ok(response)["decision_values"][0] == pytest.approx(alone, abs=1e-5)


def test_the_unexpected_gives_a_prediction_and_a_warning(penguins, matrix):
    unseen = ok(penguins.ask([{**BIRD, "island": "Atlantis", "colour": "blue"}]))
    assert sorted(codes(unseen)) == ["unknown_field", "unseen_category"]
    assert unseen["predictions"] == ["Chinstrap"]
    for wide in ("1:3 99:1", "0:1 1:3", {"indices": [0, 2_000_000_000], "values": [3, 1]}):
        answer = ok(matrix.ask([wide]))
        assert (answer["predictions"], codes(answer)) == ([0], ["extra_features"])


def test_a_misspelt_key_is_named_with_the_nearest_one(penguins):
    row = {key.replace("depth", "detph"): value for key, value in BIRD.items()}
    detail = problem(penguins.ask([BIRD, row]), code="missing_feature")
    assert all(part in detail for part in ("instances[1]", "'bill_depth_mm'", "'bill_detph_mm'"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"instances": [[1, 2, 3, 4], [1, NaN, 3, 4]]}', "instances[1][1] is NaN"),
        ('{"instances": [{"x0": 1e999}]}', "instances[0].x0 is NaN or infinite"),
        ('{"instances": [[1, 2, 3]]}', "needs 4"),
        ('{"instances": [1, 2, 3, 4]}', "inside a list"),
        ('{"instances": [[1, 2, 3, "4"]]}', "instances[0][3]"),
        ('{"instances": [[1, 2, 3, [4]]]}', "instances[0][3]"),
        ('{"instances": [[1, 2, 3, 1e308]]}', "overflow"),
        ('{"instances": [{"indices": [1, 1], "values": [1, 2]}]}', "twice"),
        ('{"instances": [{"indices": [-1], "values": [1]}]}', "index -1"),
        ('{"instances": [{"indices": [1], "values": []}]}', "same length"),
        ('{"instances": ["1:1", "1:1 x"]}', "instances[1] is not a LIBSVM row"),
        ('{"instances": ["1:1\\n2:1"]}', "several lines"),
        ('{"instances": []}', "must not be empty"),
        ('{"instance": [[1, 2, 3, 4]]}', "did you mean 'instances'"),
        ('{"instances": [[1, 2, 3, 4]], "scores": "yes"}', "scores"),
        ("{}", "instances"),
        ("[]", "must be an object"),
        ('{"instances": [[1, 2', "line 1"),
        ("", "empty"),
        ("[" * 100_000, "nested more than"),
        ('{"instances": [[1, 2, 3, ' + "[" * 20 + "]" * 20 + "]]}", "instances[0][3]"),
        (npy(np.zeros((2, 3))), "4 features"),
        (npy(np.zeros((2, 4)))[:-8], "cut short"),
        (npy(np.array([[1, 2, 3, np.inf]])), "instances[0][3] is infinite"),
    ],
)
def test_a_faulty_body_is_refused_with_its_place(service, matrix, body, cause):
    assert cause in problem(service.post(f"{matrix.path}/predict", content=body))


def test_concurrent_requests_each_get_their_own_answer_warning_or_error(matrix):
    requests = [[[n / 40, -n / 50, 1, 0]] * (1 + n % 3) for n in range(120)]
    requests[::10] = [["1:1 99:1"]] * 12
    requests[5::10] = [[[0, 0, 0, 0], [1, 2]]] * 12
    with ThreadPoolExecutor(16) as pool:
        together = list(
            pool.map(lambda rows: matrix.ask(rows, decision_values=True).json(), requests)
        )
    for rows, answer in zip(requests, together, strict=True):
        alone = matrix.ask(rows, decision_values=True).json()
        assert np.allclose(answer.pop("decision_values", 0), alone.pop("decision_values", 0))
        assert answer == alone


@pytest.mark.parametrize("n_rows", [500, 20_000])
def test_a_large_batch(matrix, n_rows):
    assert matrix.predict([[3, 0, 0, 0], [0, 3, 0, 0]] * (n_rows // 2)) == [0, 1] * (n_rows // 2)


def test_a_row_without_its_own_brackets_gets_the_remedy(service, penguins):
    row = ["Dream", 50, 19.5, 196, 3900, None, 2008]
    assert "[[...]]" in problem(penguins.ask(row))
    assert "[[...]]" in problem(penguins.start("evaluate", x=row, y=["Adelie"]))
    assert codes(ok(service.train(**TWO_POINTS).ask(["1", "2"]))) == ["empty_rows"]
    assert "[[...]]" not in problem(penguins.ask(["1:a"]), code="invalid_libsvm")

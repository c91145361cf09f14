import pytest

from tests.service.harness import PENGUINS, TWO_POINTS, codes, ok, problem

LINE = [[0], [1], [2], [5], [6], [7]]
CUSTOMERS = "customerID,Row Id,note,postcode,charges,unused,w,churn\n" + "".join(
    f"C-{n},{n},note number {n},0{1000 + n % 3},{' ' if n == 5 else n * 1.5},,{1 + n % 2},"
    f"{'' if n == 0 else 'Yes' if n > 20 else 'no'}\n"
    for n in range(40)
)


@pytest.fixture(scope="module")
def customers(service):
    return service.upload(CUSTOMERS)["id"]


def test_penguins_with_nothing_but_the_target(penguins):
    model = penguins.get()
    assert model["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    assert (model["scale"], model["estimator"]["solver"]) == ("standard", "smo")
    assert model["estimator"]["gamma"] > 0
    assert model["optimality"]["converged"]
    assert model["job"] == penguins.job["id"]
    assert penguins.get("metrics")["validation"]["accuracy"] > 0.97


def test_a_models_own_settings_are_a_valid_request(service, penguins):
    model = penguins.get()
    again = service.train(
        **{key: model[key] for key in ("dataset", "target", "estimator", "scale")}
    )
    assert again.get()["optimality"] == model["optimality"]


@pytest.mark.parametrize("labels", [[1, 2], ["1", "2"], [False, True], [0.5, 1.5], [-(2**60), 7]])
def test_labels_keep_their_json_type(service, labels):
    low, high = labels
    for body in (
        {"x": [[0], [9]], "y": [high, low]},
        {"x": [{"a": 0, "t": high}, {"a": 9, "t": low}], "target": "t"},
    ):
        version = service.train(**body, estimator={"type": "svc"})
        assert repr(version.get()["classes"]) == repr(labels)
        assert repr(version.predict([[9], [0]])) == repr(labels)


def test_every_row_form_trains_the_same_model(service):
    forms = [
        [[1, 0, 2], [0, 3, 0], [0, 0, 0], [1, 1, 1]],
        ["1:1 3:2", "2:3", "", "1:1 2:1 3:1"],
        [{"indices": [2, 0], "values": [2, 1]}, "2:3", {"indices": [], "values": []}, [1, 1, 1]],
        [
            dict(zip("abc", row, strict=True))
            for row in [[1, 0, 2], [0, 3, 0], [0, 0, 0], [1, 1, 1]]
        ],
    ]
    values = [service.train(x=x, y=[0, 1, 1, 0], scale="none").values([[1, 2, 3]]) for x in forms]
    assert [value.item() for value in values] == pytest.approx([values[0].item()] * 4)


def test_ids_text_and_unlabelled_rows_are_left_out_aloud(service, customers):
    version = service.train(dataset=customers, target="CHURN ")
    model = version.get()
    assert model["features"] == ["postcode", "charges", "w"]
    assert (model["target"], model["classes"]) == ("churn", ["Yes", "no"])
    assert codes(model) == ["column_left_out", "empty_column", "missing_target"]
    assert "Left out 'note'," in model["warnings"][0]["detail"]
    assert version.get("preprocessing")["columns"][1]["type"] == "numeric"
    for item in version.items("support-vectors", include="features"):
        assert item["features"]["charges"] in (item["row"] * 1.5, None)


def test_columns_can_be_chosen_and_retyped(service, customers):
    base = {"dataset": customers, "target": "churn"}
    version = service.train(**base, weight="w", types={"postcode": "categorical"})
    encoded = ["postcode=01000", "postcode=01001", "postcode=01002", "charges"]
    assert version.get("preprocessing")["encoded_features"] == encoded
    assert max(item["alpha"] for item in version.items("support-vectors")) == 2
    assert service.train(**base, features=["w", "row id"]).get()["features"] == ["w", "Row Id"]
    assert service.train(**base, ignore=["postcode", "w"]).get()["features"] == ["charges"]


def test_a_stray_word_among_numbers_is_named_and_can_be_overruled(service):
    base = {"dataset": service.upload(PENGUINS.replace(",3450,", ",heavy,", 1))["id"]}
    assert "odd_cell" in codes(service.train(**base, target="species").job)
    version = service.train(**base, target="species", types={"body_mass_g": "numeric"})
    assert "body_mass_g" in version.get("preprocessing")["encoded_features"]
    assert "1 cell(s)" in version.job["warnings"][0]["detail"]


def test_rows_of_weight_zero_keep_their_numbers(service):
    version = service.train(
        x=LINE, y=[0, 0, 0, 1, 1, 1], weight=[0, 0, 1, 1, 1, 1], estimator={"kernel": "linear"}
    )
    assert [item["row"] for item in version.items("support-vectors")] == [2, 3]


def test_class_weight_and_positive_class_name_labels(service):
    estimator = {"C": 0.01, "class_weight": {"0": 0.5}, "positive_class": 0}
    version = service.train(x=LINE, y=[0, 0, 0, 1, 1, 1], estimator=estimator)
    assert version.items("machines")[0]["positive"] == 0
    lighter = version.items("support-vectors", label=0)
    assert [item["coefficient"] for item in lighter] == pytest.approx([0.005] * 3)


def test_warnings_for_a_lone_row_few_rows_and_uneven_ranges(service):
    rows = {"x": [[n, 1000 * n] for n in range(21)], "y": ["a"] * 10 + ["b"] * 10 + ["c"]}
    assert codes(service.train(**rows).job) == ["rare_class", "unscaled_features"]
    tiny = service.train(**TWO_POINTS)
    assert codes(tiny.job) == ["no_validation"]
    assert tiny.get("metrics")["validation"] is None


def test_a_validation_table_is_matched_by_name_and_must_have_known_labels(service, penguins):
    base = {"dataset": penguins.get()["dataset"], "target": "species"}
    reversed_columns = "\n".join(",".join(row.split(",")[::-1]) for row in PENGUINS.splitlines())
    shouting = {"dataset": service.upload(reversed_columns.upper())["id"]}
    scores = service.train(**base, validation=shouting).get("metrics")
    assert scores["validation"]["confusion_matrix"] == scores["training"]["confusion_matrix"]
    dotted = {"dataset": service.upload(PENGUINS.replace("Gentoo", "Gentoo."))["id"]}
    assert "'Gentoo.'" in problem(service.submit(**base, validation=dotted), code="unknown_label")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": [1, 1]}, "only one class"),
        ({"y": [1]}, "2 rows, but y has 1"),
        ({"y": [1, "a"]}, "y[1] is 'a'"),
        ({"y": [[1], [2]]}, "y[0]"),
        ({"y": [None, None]}, "No row"),
        ({"y": None}, "no labels"),
        ({"x": []}, "x must not be empty"),
        ({"x": [1, 2]}, "[[1], [2]]"),
        ({"x": [[], []]}, "0 features"),
        ({"x": [[1, 2], [3]]}, "x[1] has 1 values"),
        ({"x": [[1, 2], [3, "4"]]}, "x[1][1] is '4'"),
        ({"x": [{"a": 1}, [2]]}, "x[1]"),
        ({"x": ["1:1", "2:x"]}, "x[1] is not a LIBSVM row"),
        ({"x": [{"indices": [10**9], "values": [1]}] * 2}, "1000000001 features"),
        ({"dataset": "abc"}, "either"),
        ({"x": None, "y": None, "dataset": "abc"}, "no data set 'abc'"),
        ({"target": "a"}, "matrix"),
        ({"weight": [1]}, "one weight for each row"),
        ({"weight": [1, -1]}, "row 1"),
        ({"scale": "even"}, "'standard'"),
        ({"scale": {"divide": 0}}, "scale.divide"),
        ({"validation": {"folds": 5}}, "too few"),
        ({"validation": {"folds": 2, "holdout": 0.5}}, "exactly one"),
        ({"time_limit_s": 0}, "time_limit_s"),
        ({"sed": 1}, "did you mean 'seed'"),
        ({"estimator": {"kernal": "rbf"}}, "did you mean 'kernel'"),
        ({"estimator": {"type": "forest"}}, "'svc'"),
        ({"estimator": {"C": 0}}, "C must be"),
        ({"estimator": {"C": "1"}}, "estimator.C must be a number"),
        ({"estimator": {"gamma": -1}}, "gamma"),
        ({"estimator": {"kernel": "linear", "gamma": 1}}, "gamma has no effect"),
        ({"estimator": {"degree": 2}}, "use poly"),
        ({"estimator": {"hard_margin": True, "C": 1}}, "C has no effect"),
        ({"estimator": {"hard_margin": True, "kernel": "sigmoid"}}, "hard margin"),
        ({"estimator": {"class_weight": {"7": 1}}}, "not a class"),
        ({"estimator": {"positive_class": "x"}}, "not a class"),
    ],
)
def test_what_is_wrong_is_refused_at_submission(service, change, cause):
    assert cause in problem(service.submit("refused", **TWO_POINTS | change))
    assert ok(service.get("/v1/jobs", params={"model": "refused"}))["total"] == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"target": None}, "'churn'"),
        ({"target": "chrun"}, "Did you mean 'churn'"),
        ({"features": ["churn"]}, "also the target"),
        ({"ignore": ["nope"]}, "ignore names 'nope'"),
        ({"ignore": ["postcode", "charges", "w", "note"]}, "No column is left"),
        ({"types": {"note": "numeric"}}, "only other cells"),
        ({"weight": "charges"}, "line 7 is missing"),
    ],
)
def test_wrong_columns_are_refused_at_submission(service, customers, change, cause):
    assert cause in problem(service.submit(**{"dataset": customers, "target": "churn"} | change))

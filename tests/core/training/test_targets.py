import numpy as np
import pandas as pd
import pytest

import maxmargin
from maxmargin import InvalidInputError
from tests.service.harness import codes

pytestmark = pytest.mark.filterwarnings("ignore::maxmargin.MaxmarginWarning")

N = 300
RANDOM = np.random.default_rng(0)
A, B = RANDOM.uniform(0, 1, (2, N)).round(3)
QUICK = {"validation": "none", "search": "none"}


def trained(y, name="y", a=A, b=B, **fields):
    return maxmargin.train(pd.DataFrame({"a": a, "b": b, name: y}), target=name, **QUICK | fields)


def steps(low, high):
    return np.clip(low + A * (high - low + 1) + RANDOM.normal(0, 0.7, N), low, high).astype(int)


@pytest.mark.parametrize(
    ("name", "y", "task"),
    [
        ("y", steps(3, 30), "regression"),
        ("y", steps(1, 26), "regression"),
        ("y", RANDOM.integers(18, 60, N), "regression"),
        ("y", RANDOM.poisson(6, N), "regression"),
        ("Age", RANDOM.integers(6, 12, N), "regression"),
        ("numberOfRooms", steps(1, 6), "regression"),
        ("visits", steps(1, 6), "regression"),
        ("y", RANDOM.poisson(3 * A).clip(0, 9), "regression"),
        ("num", steps(0, 4), "classification"),
        ("rating", steps(1, 5), "classification"),
        ("stars", steps(0, 5), "classification"),
        ("quality", steps(3, 8), "classification"),
        ("y", steps(0, 9), "classification"),
        ("age_group", steps(1, 12), "classification"),
        ("y", np.arange(N) % 20, "classification"),
    ],
)
def test_whole_numbers_are_a_quantity_or_classes(name, y, task):
    model = trained(y, name)
    assert model.estimator.task == task
    assert "task_guessed" in codes(model.describe())


def test_a_few_scattered_whole_numbers_are_a_quantity():
    model = maxmargin.train(np.arange(8)[:, None], np.arange(8) ** 2 * 37, **QUICK)
    assert model.estimator.task == "regression"


@pytest.mark.parametrize("codes_of_classes", [np.arange(1, 27), 100 + 7 * np.arange(15)])
def test_codes_whose_order_means_nothing_are_classes(codes_of_classes):
    random = np.random.default_rng(1)
    shares = random.dirichlet(np.ones(len(codes_of_classes)))
    number = random.choice(len(shares), N, p=shares)
    a, b = random.normal(size=(2, len(shares)))[:, number] + random.normal(0, 0.3, (2, N))
    assert trained(codes_of_classes[number], a=a, b=b).estimator.task == "classification"


def test_a_field_for_classes_settles_the_task():
    model = trained(steps(3, 30), estimator={"class_weight": "balanced"})
    assert model.estimator.task == "classification"


@pytest.mark.parametrize(
    "write",
    [
        lambda n: f"${n:,.2f}" if n >= 0 else f"(${-n:,.2f})",
        lambda n: f"{n:.0f} kg",
        lambda n: f"€{n / 1000 + 2:.1f}M",
    ],
)
def test_money_and_units_are_quantities_with_all_their_rows(write):
    model = trained(list(map(write, 500 * steps(-3, 4))))
    assert model.estimator.task == "regression"
    assert model.metrics["training"]["n_rows"] == N
    assert model.metrics["training"]["r2"] > 0.8


@pytest.mark.parametrize("form", [lambda frame: frame, lambda frame: frame.to_dict("records")])
def test_a_stray_word_leaves_out_only_its_row(form):
    model = maxmargin.train(form(pd.DataFrame({"a": A, "y": ["tbd", *A[1:]]})), target="y", **QUICK)
    assert model.metrics["training"]["n_rows"] == N - 1
    assert {"odd_cell", "missing_target"} <= set(codes(model.describe()))


@pytest.mark.parametrize("estimator", [None, {"type": "svr"}])
def test_no_advice_drops_the_rows_whose_targets_are_words(estimator):
    y = [f"{n:.2f}" if n > 30 else f"loss of {30 - n:.2f}" for n in A * 100]
    with pytest.raises(InvalidInputError, match="Write them as numbers") as refusal:
        trained(y, estimator=estimator)
    assert "suggested" not in refusal.value.notice


def test_numbers_in_quotes_are_still_a_quantity():
    rows = [{"a": a, "y": str(a)} for a in A.tolist()]
    for estimator in (None, {"type": "svr"}):
        model = maxmargin.train(rows, target="y", estimator=estimator, **QUICK)
        assert model.metrics["training"]["r2"] > 0.9


def test_padded_and_bare_class_numbers_match(tmp_path):
    bare = pd.DataFrame({"a": A, "y": 1 + (3 * A).astype(int).clip(0, 2)})
    bare.assign(y="0" + bare["y"].astype(str)).to_csv(padded := tmp_path / "p.csv", index=False)
    for first, later in ((bare, padded), (padded, bare)):
        assert maxmargin.train(first, target="y", **QUICK).evaluate(later)["accuracy"] > 0.9


def test_spellings_of_yes_and_no_are_two_classes():
    yes, no = RANDOM.choice(["Y", "Y", "yes", "1"], N), RANDOM.choice(["N", "no", "no"], N)
    model = trained(y := np.where(A > 0.5, yes, no))
    assert model.classes_.tolist() == ["no", "yes"]
    assert "merged_spellings" in codes(model.describe())
    assert len(trained(y, types={"y": "categorical"}).classes_) == 5


@pytest.mark.parametrize("classes", ["T F N", "0 1 2 yes no", "Y N T F A B C"])
def test_letters_and_digits_among_other_classes_stay_apart(classes):
    assert len(trained(RANDOM.choice(classes.split(), N)).classes_) == len(classes.split())


@pytest.mark.parametrize("first", [("Yes", "No"), (True, False), (1, 0)])
def test_later_labels_may_spell_yes_and_no_otherwise(first):
    model = trained(np.where(A > 0.5, *first), estimator={"type": "perceptron"})
    for later in [("y", "N"), (True, False), (1, 0), ("TRUE", "FALSE")]:
        frame = pd.DataFrame({"a": A, "b": B, "y": np.where(A > 0.5, *later)})
        assert model.evaluate(frame)["accuracy"] > 0.9
        assert model.evaluate(frame.to_dict("records"))["accuracy"] > 0.9
        assert model.update(frame).classes_.tolist() == model.classes_.tolist()


def test_tags_are_several_labels_also_in_a_later_file():
    has = np.column_stack([A > 0.5, B > 0.5, A + B > 1, A > B, (A < 0.7) | (B < 2)])
    names = np.array(["red", "big", "new", "hot", "sale"])
    y = [", ".join(RANDOM.permutation(names[row])) for row in has]
    model = trained(y)
    assert model.is_multilabel
    assert model.classes_.tolist() == sorted(names)
    later = pd.DataFrame({"a": A, "b": B, "y": [cell.upper() for cell in y]})
    assert model.evaluate(later)["micro_f1"] > 0.95
    assert model.evaluate(later.to_dict("records"))["micro_f1"] > 0.95
    assert not trained(y, types={"y": "categorical"}).is_multilabel


def test_one_hot_columns_give_each_later_row_one_label():
    flags = pd.get_dummies(np.array(["low", "mid", "top"])[steps(0, 2)]).astype(int)
    frame, target = flags.assign(a=A, b=B), list(flags)
    model = maxmargin.train(frame, target=target, **QUICK)
    assert set(model.predict(RANDOM.normal(0, 3, (50, 2)).tolist())) <= set(target)
    assert model.evaluate(frame)["accuracy"] == model.metrics["training"]["accuracy"]
    assert "one_label" in codes(model.describe())
    with pytest.raises(InvalidInputError, match="exactly one"):
        model.evaluate(frame.assign(low=1))
    assert maxmargin.train(frame, target=target, types={"low": "tags"}, **QUICK).is_multilabel

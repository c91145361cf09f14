import numpy as np
import pytest

import maxmargin
from maxmargin import InvalidInputError, MaxmarginWarning
from maxmargin.explanation.outputs import outputs_for
from maxmargin.scoring.curves import calibration

EFFECTS = [f"reason_{rank}_effect" for rank in range(1, 6)]


def typical_outputs(model):
    return outputs_for(model, model.typical[:32]).mean(axis=0)


def test_reasons_add_up_to_the_answers_probability(classifier, loans):
    table = classifier.score(loans, reasons=5, threshold=0.3)
    is_late = table.prediction == "yes"
    assert (is_late == (table.probability_yes >= table.threshold)).all()
    gains = np.where(is_late, 1, -1) * (table.probability_yes - typical_outputs(classifier)[1])
    np.testing.assert_allclose(table[EFFECTS].sum(axis=1), gains, atol=1e-5)
    assert (table.reason_1_effect[gains > 0] > 0).all()
    poorest = table.loc[loans[loans.region != "south"].income.idxmin()]
    assert (poorest.reason_1, poorest.prediction) == ("income", "yes")
    assert float(poorest.reason_1_value) == loans.income[poorest.name]


def test_reasons_are_in_the_targets_units_and_the_same_in_any_file(regressor, loans):
    table = regressor.score(loans, reasons=7)
    gains = table.prediction - typical_outputs(regressor)[0]
    np.testing.assert_allclose(table[EFFECTS].sum(axis=1), gains, atol=1e-5)
    assert table.reason_7.isna().all()
    alone = regressor.score(loans[5:6], reasons=7)
    np.testing.assert_allclose(alone[EFFECTS[:2]], table[5:6][EFFECTS[:2]], atol=1e-5)


def test_an_additive_models_reasons_are_its_terms():
    x = np.random.default_rng(0).normal(size=(200, 3))
    model = maxmargin.train(x, x @ [3, -1, 0.01], estimator={"kernel": "linear"}, search="none")
    table = model.score(np.array([[2.0, 2, 2]]), reasons=2)
    assert table.select("reason_1", "reason_2").row(0) == ("x0", "x1")
    expected = (2 - x.mean(axis=0)[:2]) * [3, -1]
    np.testing.assert_allclose(table.select(EFFECTS[:2]).row(0), expected, rtol=0.05)


def test_flags_name_unseen_and_far_values(classifier, loans):
    rows = loans[:3].assign(income=[50, 1e6, 50], region=["north", "mars", "mars"])
    with pytest.warns(MaxmarginWarning):
        flags = classifier.score(rows, flags=True)["flags"].fillna("").tolist()
    assert flags == ["", "unseen: region; far: income", "unseen: region"]


def test_no_answer_below_a_probability_and_the_likeliest_classes(of_three, loans):
    probabilities = of_three.predict_proba(loans).to_numpy()
    least = np.median(probabilities.max(axis=1))
    is_unsure = probabilities.max(axis=1) < least
    assert (of_three.predict(loans, min_probability=least).isna() == is_unsure).all()
    table = of_three.score(loans, min_probability=least, top_k=2)
    assert (table.prediction.isna() == is_unsure).all()
    np.testing.assert_allclose(table.top_2_probability, np.sort(probabilities)[:, 1])
    assert [one["label"] for one in of_three.predict_top(loans[:1], 2)[0]] == [
        table.top_1[0],
        table.top_2[0],
    ]


def test_the_least_certain_rows_are_those_nearest_the_threshold(classifier, regressor, loans):
    rows = loans.set_index(loans.index + 1000)
    table = classifier.score(rows, least_certain=5, threshold=0.3, keep=["income"])
    nearest = (classifier.predict_proba(rows)["yes"] - 0.3).abs().nsmallest(5).index
    assert table.index.tolist() == nearest.tolist()
    assert table.income.tolist() == rows.income[nearest].tolist()
    with pytest.raises(InvalidInputError, match="needs classes"):
        regressor.score(loans, least_certain=5)


def test_calibration_has_bins_of_equal_counts_for_a_rare_class():
    probabilities = np.random.default_rng(0).beta(0.3, 10, 1000)
    assert calibration(probabilities > 0.1, probabilities)["counts"] == [100] * 10

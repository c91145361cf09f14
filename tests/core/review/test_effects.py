import numpy as np
import pytest
from sklearn.inspection import partial_dependence

import maxmargin
from maxmargin import InvalidInputError
from tests.core.review.oracle import Wrapped


@pytest.mark.parametrize("kind", ["classifier", "regressor", "of_three"])
@pytest.mark.parametrize("column", ["income", "noise"])
def test_effects_are_partial_dependence(kind, column, loans, request):
    model = request.getfixturevalue(kind)
    rows = loans[model.features].astype({"noise": float})
    (typical,), (exact,) = model.effects(column), model.effects(column, data=rows)
    grid = {column: typical["values"]}
    found = partial_dependence(Wrapped(model), rows, [column], custom_values=grid, kind="both")
    expected = found["average"].T.squeeze()
    np.testing.assert_allclose(exact["predictions"], expected, atol=1e-5)
    np.testing.assert_allclose(typical["predictions"], expected, atol=0.03, rtol=0.05)
    low = np.quantile(found["individual"], 0.1, axis=1).T.squeeze()
    np.testing.assert_allclose(exact["low"], low, atol=1e-5)


def test_categories_and_dates_have_their_values_and_shares(classifier, loans):
    (plan,), (opened,) = classifier.effects("PLAN"), classifier.effects("opened")
    shares = loans.plan.value_counts(normalize=True).to_dict()
    assert dict(zip(plan["values"], plan["shares"], strict=True)) == pytest.approx(shares)
    rows = loans[classifier.features]
    means = [
        classifier.predict_proba(rows.assign(plan=one))["yes"].mean() for one in plan["values"]
    ]
    assert plan["predictions"] == pytest.approx(means, abs=0.03)
    assert (plan["label"], opened["values"][0][:7]) == ("yes", "2020-01")
    assert sum(opened["shares"]) == pytest.approx(1)
    (noise,) = classifier.effects("noise")
    assert noise["shares"] == pytest.approx(np.bincount(loans.noise) / len(loans))


def test_the_top_columns_and_one_class_of_several(classifier, of_three):
    assert classifier.effects(top=1)[0]["name"] == "income"
    (every,), (one,) = of_three.effects("income"), of_three.effects("income", label="north")
    assert one["predictions"] == pytest.approx(np.array(every["predictions"])[:, 1])


def test_refusals_name_the_cause(classifier, tmp_path):
    with pytest.raises(InvalidInputError, match="Did you mean 'income'"):
        classifier.effects("incme")
    classifier.save(tmp_path / "bare", training_rows=False)
    with pytest.raises(InvalidInputError, match="without its training rows"):
        maxmargin.load(tmp_path / "bare").effects()

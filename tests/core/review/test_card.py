import re
import warnings
from html import unescape

import pytest

import maxmargin
from maxmargin import InvalidInputError, plots


def text_of(card):
    return unescape(re.sub(r"<[^>]+>", " ", card))


@pytest.mark.parametrize("kind", ["classifier", "regressor", "of_three"])
def test_a_card_has_its_parts_and_loads_nothing(kind, request, tmp_path):
    model = request.getfixturevalue(kind)
    card = model.report(tmp_path / "card.html")
    assert (tmp_path / "card.html").read_text("utf-8") == card == model._repr_html_()
    assert len(re.findall("<h2>", card)) == 11
    assert f"{model.metrics['validation'][model.main_metric]:.3f} ±" in card
    assert not re.search(r"<script|<b>|src=|href=|url\(", card)


def test_a_test_file_adds_its_scores_and_groups(classifier, loans):
    text = text_of(classifier.report(data=loans, by=["region"]))
    assert "was trained on 900 of them" in text
    assert "clearly worse where region is south" in text
    assert "<b>plus</b> $1 $2" in text


def test_a_card_holds_no_training_row(tmp_path):
    rows = [
        {"note": f"secret{at} is {word} to say", "owner": f"owner{min(at, 30)}", "size": at + 0.125}
        for at, word in enumerate(["good", "bad"] * 50)
    ]
    rows[3]["size"] = "private"
    with warnings.catch_warnings(action="ignore"):
        model = maxmargin.train(rows, ["a", "b"] * 50, text={"note": "tfidf"}, search="none")
    assert "owner30" in (card := model.report())
    assert not re.search(r"secret|private|owner[12]\b|99\.125", card)
    model.save(tmp_path / "bare", training_rows=False)
    assert "Certificate" in maxmargin.load(tmp_path / "bare").report()


def test_plots_draw_the_models_own_figures(classifier, regressor, of_three, loans):
    (curves,) = classifier.curves["validation"]["per_class"]
    for kind in ("roc", "precision_recall", "calibration"):
        assert (
            list(getattr(plots, kind)(classifier).axes[0].lines[0].get_ydata()) == curves[kind]["y"]
        )
    assert plots.importance(classifier).axes[0].get_yticklabels()[0].get_text() == "income"
    assert len(plots.residuals(regressor).axes[0].lines[1].get_xdata()) == 500
    assert plots.confusion(of_three).axes[0].images[0].get_array().shape == (3, 3)
    assert "probability of" in plots.reasons(classifier, loans[:1]).axes[0].get_title()
    vectors = plots.boundary(classifier, "income", "noise").axes[0].collections[1]
    assert set(vectors.get_offsets()[:, 0].tolist()) <= set(loans.income[loans.late == "no"])
    names = [one.get_text() for one in plots.effects(classifier, "plan").axes[0].get_yticklabels()]
    assert any(r"\$1 \$2" in name for name in names)
    assert plots.effects(of_three, top=2)._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InvalidInputError, match="no ROC curve"):
        plots.roc(regressor)

"""A wrong argument gets one of our own errors, which names it."""

import numpy as np
import pytest

from maxmargin import SVC, SVR, InvalidInputError
from maxmargin.exchange.libsvm_export import write_libsvm
from maxmargin.exchange.onnx_file import write_onnx
from maxmargin.explanation import explain
from maxmargin.model_file import save
from maxmargin.selection.grid import every_combination
from tests.core import oracles
from tests.core.cases import examples, searching

X, Y = oracles.classification(0, 30, 2)


@pytest.mark.parametrize("function", [write_libsvm, write_onnx, save, explain])
def test_a_bare_estimator_is_no_model(function, tmp_path):
    with pytest.raises(InvalidInputError, match=f"{function.__name__} takes a Model.* given SVC"):
        function(SVC().fit(X, Y), tmp_path / "file")
    assert not (tmp_path / "file").exists()


@pytest.mark.parametrize("cell", [{"a": 1}, [1, 2], "one", 10**400, object()], ids=type)
@pytest.mark.parametrize("name", ["X", "sample_weight"])
def test_a_cell_that_is_no_number(name, cell):
    given = {"X": [[0], [1]], "y": [0, 1]} | {name: [[0], [cell]] if name == "X" else [1, cell]}
    with pytest.raises(InvalidInputError, match=f"^{name} must hold"):
        SVC().fit(**given)


@pytest.mark.parametrize("kind", [SVC, SVR])
@pytest.mark.parametrize("label", [{"a": 1}, [1, 2], None], ids=type)
def test_a_label_that_is_none(kind, label):
    with pytest.raises(InvalidInputError):
        kind().fit([[0], [1]], [0, label])


@pytest.mark.parametrize("candidates", [[], every_combination({"C": []}), {"C": [1, 2]}, [1]])
def test_candidates_are_a_list_of_parameters(candidates):
    with pytest.raises(InvalidInputError, match="candidates must be one or more sets"):
        searching(examples(X, Y), SVC(), candidates=candidates)


def test_candidates_may_hold_numpy_numbers():
    search = searching(examples(X, Y), SVC(), candidates=every_combination({"C": np.arange(1, 3)}))
    assert search.chooser.options == [{"C": 1}, {"C": 2}]

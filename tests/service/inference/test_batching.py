import asyncio

import numpy as np
import pytest

from maxmargin import SVC, InvalidInputError, Monitor
from maxmargin.training.training import Training
from maxmargin.validation.examples import Examples
from maxmargin_service.inference import batching


@pytest.mark.parametrize("loop_cost", [0, batching.LOOP_COST])
def test_requests_of_one_turn_share_a_pass_unless_one_is_faulty(monkeypatch, loop_cost):
    x = np.arange(6.0)[:, None]
    examples = Examples(x, x[:, 0] > 2, np.ones(6), np.arange(6))
    model = Training(examples, SVC()).run(Monitor()).model
    passes, answer_alone = [], batching.answer_alone
    monkeypatch.setattr(batching, "LOOP_COST", loop_cost)
    monkeypatch.setattr(
        batching,
        "answer_alone",
        lambda served, rows, *more: passes.append(len(rows)) or answer_alone(served, rows, *more),
    )

    async def ask(*requests):
        batcher = batching.Batcher()
        futures = [batcher.answer(model, rows) for rows in requests]
        return await asyncio.gather(*futures, return_exceptions=True)

    answers = asyncio.run(ask([[0]], [[5], [0]], [[5]]))
    labels = [answer.prediction.labels.tolist() for answer in answers]
    assert (labels, passes) == ([[False], [True, False], [True]], [4])
    assert [one.batch[one.rows].ravel().tolist() for one in answers] == [[0], [5, 0], [5]]
    good, bad = asyncio.run(ask([[5]], [[1, 2]]))
    assert good.prediction.labels.tolist() == [True]
    assert isinstance(bad, InvalidInputError)
    assert "instances[0]" in bad.detail

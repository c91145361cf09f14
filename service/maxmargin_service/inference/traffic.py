"""Divides a request between an alias's version and its canary, and notes what each answered."""

import hashlib
import logging
import random
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from maxmargin import MaxmarginError, Model
from maxmargin.errors import InvalidRequestError
from maxmargin.estimators.base import Prediction
from maxmargin.scoring.evaluation import scored_fields
from maxmargin_service.inference import predictor
from maxmargin_service.inference.counters import Tally, tally_of
from maxmargin_service.inference.predictor import Answer, Options
from maxmargin_service.models.registry import Traffic
from maxmargin_service.models.resolver import LoadedVersion, Resolver
from maxmargin_service.offload.reply import Reply, dumps, json_reply

SHARED = {"model", "version", "classes", "warnings", "threshold"}  # the rest is by row

logger = logging.getLogger(__name__)


class Answered(NamedTuple):
    """Says what a version answered. A child returns it, since only the API counts and logs."""

    version: int
    tally: Tally
    prediction: Prediction | None = None  # for the log or the shadow, like the rest
    rows: Sequence[bytes] = ()  # each in JSON
    ids: Sequence[str | None] | None = None


class Split(NamedTuple):
    main: LoadedVersion
    canary: LoadedVersion | None = None
    share: float = 0
    is_recorded: bool = False

    def pick(self, row_id: str | None = None) -> LoadedVersion:
        """An id stays with the canary as its share grows, and is drawn afresh for another one."""
        if self.canary is None:
            return self.main
        if row_id is None:
            return self.canary if random.random() < self.share else self.main
        text = f"{self.canary.name}@{self.canary.version} {row_id}".encode()
        draw = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()) / 2**64
        return self.canary if draw < self.share else self.main

    def pick_for_all(self, ids: Sequence[str] | None, n_rows: int) -> LoadedVersion | None:
        """Returns the version that answers a whole request, or None if its ids go both ways."""
        if ids is None:
            return self.pick()
        if len(ids) != n_rows:
            raise InvalidRequestError(f"There are {n_rows:,} instances, but {len(ids):,} ids.")
        first = self.pick(ids[0])
        return first if not self.canary or all(self.pick(one) is first for one in ids) else None

    def extras(self, model: Model, asked: Collection[str]) -> tuple[str, ...]:
        """A log needs the values that scores come from, though the caller may not."""
        return (*asked, *scored_fields(model.estimator)) if self.is_recorded else tuple(asked)

    def answered(
        self, loaded: LoadedVersion, answer: Answer, rows: Any, ids: Sequence[str] | None
    ) -> Answered:
        if not self.is_recorded:
            return Answered(loaded.version, answer.tally)
        texts = [dumps(_named(loaded.model, row)) for row in rows]
        return Answered(loaded.version, answer.tally, answer.prediction, texts, ids)


async def split_of(resolver: Resolver, traffic: Traffic) -> Split:
    main, alias, canary = await resolver.loaded(traffic.version), traffic.alias, None
    if alias is None:
        return Split(main)
    if traffic.canary is not None:
        try:
            canary = await resolver.loaded(traffic.canary)
        except (MaxmarginError, OSError) as error:
            logger.warning("%s answers for its canary, which failed: %s", main.name, error)
    return Split(main, canary, alias.canary_share or 0, alias.log or alias.shadow is not None)


def reply(split: Split, rows: Any, options: Options) -> Reply:
    """Where ids go both ways, both versions predict all rows, so that messages number those."""

    def ask(loaded: LoadedVersion) -> tuple[Answer, dict[str, Any]]:
        extras = split.extras(loaded.model, options.extras)
        answer = predictor.answer_alone(loaded.model, rows, extras, options.threshold)
        return answer, predictor.as_body(loaded, answer, options)

    ids = options.ids
    if (loaded := split.pick_for_all(ids, len(rows))) is None:
        assert ids is not None
        assert split.canary is not None
        sides = split.main, split.canary
        answers, bodies = zip(*map(ask, sides), strict=True)
        first, second = ((body.keys() - SHARED, body["classes"]) for body in bodies)
        if first == second:
            chosen = [int(split.pick(one) is split.canary) for one in ids]
            return _mixed(split, sides, answers, bodies, chosen, rows, ids)
        loaded = split.pick(ids[0])  # one answer cannot hold the classes of a forced canary too
    answer, body = ask(loaded)
    return json_reply(body, answered=[split.answered(loaded, answer, rows, ids)])


def _mixed(
    split: Split,
    sides: Sequence[LoadedVersion],
    answers: Sequence[Answer],
    bodies: Sequence[dict[str, Any]],
    chosen: list[int],
    rows: Any,
    ids: Sequence[str],
) -> Reply:
    body = bodies[0] | {"versions": [sides[side].version for side in chosen]}
    if body.get("threshold") != bodies[1].get("threshold"):
        body.pop("threshold", None)
    for field in bodies[0].keys() - SHARED:
        values = [one[field].tolist() for one in bodies]
        body[field] = [values[side][row] for row, side in enumerate(chosen)]
    answered = []
    for side, (loaded, answer) in enumerate(zip(sides, answers, strict=True)):
        places = np.flatnonzero(np.equal(chosen, side))
        part = answer.prediction.at(places)
        tally = tally_of(loaded.model, part, loaded.model.unusual(answer.batch[places], []))
        own_rows, own_ids = ([some[at] for at in places.tolist()] for some in (rows, ids))
        own = answer._replace(prediction=part, tally=tally)
        answered.append(split.answered(loaded, own, own_rows, own_ids))
    return json_reply(body, answered=answered)


def _named(model: Model, row: Any) -> Any:
    """A table's row gets its columns' names, so that any version can read it."""
    if (names := model.reader.names) is None or isinstance(row, dict):
        return row
    if isinstance(row, str):
        return {names[0]: row} if model.reader.takes_bare_text else row
    return dict(zip(names, row if isinstance(row, list) else row.tolist(), strict=True))

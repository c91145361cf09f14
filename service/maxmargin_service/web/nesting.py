"""Refuses JSON that is nested too deeply, before any parser recurses into it."""

from dataclasses import dataclass

import numpy as np

from maxmargin.errors import InvalidInputError
from maxmargin.runtime.memory import MB
from maxmargin_service.settings import Settings

OPEN, CLOSE, QUOTE = 1, 255, 0  # as int8, each is its change to the depth
AS_STEPS = bytes.maketrans(b'[{]}"', bytes([OPEN, OPEN, CLOSE, CLOSE, QUOTE]))
ALL_ELSE = bytes(set(range(256)) - set(b'[{]}"'))


@dataclass
class NestingLimit:
    max_depth: int

    def check(self, text: bytes) -> None:
        if b"\\" in text:
            text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
        steps = text.translate(AS_STEPS, ALL_ELSE)
        if steps.count(OPEN) > self.max_depth and self._is_exceeded(steps):
            raise InvalidInputError(
                f"The JSON is nested more than {self.max_depth} deep, the limit that "
                "MAXMARGIN_MAX_JSON_DEPTH sets. Rows are flat lists or objects.",
                code="too_deep",
            )

    def _is_exceeded(self, steps: bytes) -> bool:
        depth, in_string = 0, False
        for start in range(0, len(steps), MB):
            piece = np.frombuffer(steps[start : start + MB], np.int8)
            quoted = np.logical_xor.accumulate(piece == QUOTE) ^ in_string
            depths = np.cumsum(piece * ~quoted, dtype=np.int32)
            if depth + depths.max() > self.max_depth:
                return True
            depth, in_string = depth + int(depths[-1]), bool(quoted[-1])
        return False


NESTING = NestingLimit(Settings.model_fields["max_json_depth"].default)  # `create_app` sets it

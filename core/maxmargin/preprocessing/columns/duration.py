"""A duration: a number of seconds, whose cells may be written as `0:42:10` or `2h 50m`."""

from dataclasses import dataclass

from maxmargin.preprocessing.columns.numeric import NumericEncoder


@dataclass(frozen=True)
class DurationEncoder(NumericEncoder):
    type_name = "duration"

    @property
    def only_scales(self) -> bool:
        return False  # else the model would not know the column's type

    @staticmethod
    def number_text(number: float) -> str:
        return f"{number:,.8g} seconds"

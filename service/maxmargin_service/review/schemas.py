from pydantic import BaseModel, Field

from maxmargin.explanation.outputs import Unit
from maxmargin.tables.schemas import ColumnType
from maxmargin_service.web.schemas import Label

Outputs = list[float] | list[list[float]]


class Effect(BaseModel):
    """Each list has an entry for each of `values`. With `classes`, that is a list by class."""

    name: str
    type: ColumnType
    unit: Unit
    label: Label | None = Field(None, description="The class that the predictions are for")
    classes: list[Label] | None = None
    values: list[float] | list[str]
    positions: list[float] | None = Field(None, description="A date's days, or a time's hours")
    shares: list[float] = Field(
        description="Of the training rows: with this category, or above the last value up to this"
    )
    predictions: Outputs = Field(description="The mean, when the column is set to the value")
    low: Outputs = Field(description="A tenth of the rows then get less")
    high: Outputs = Field(description="A tenth of the rows then get more")

from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from maxmargin.data.tables import DateOrder

ColumnType: TypeAlias = Literal[
    "numeric", "categorical", "date", "text", "time", "duration", "tags"
]
LabelType: TypeAlias = Literal["text", "boolean"]


class Column(BaseModel):
    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int
    is_id: bool = Field(False, description="Whether it seems only to number the rows")
    is_prose: bool = Field(False, description="Whether training learns from its words by default")
    first_odd_row: int | None = Field(None, description="Among mostly numbers or dates")
    unit: str | None = Field(
        None, description="Of its numbers, as `kg` or `$`. `K` stands for magnitudes, as in 850K"
    )
    date_order: DateOrder | None = Field(None, description="How a date like 01/02/03 was read")
    label_type: LabelType | None = Field(
        None, description="What the file's format says its values are, if they could pass as others"
    )

    @property
    def is_declared_text(self) -> bool:
        """A file's format may rule out numbers, as ARFF does for a nominal attribute."""
        return self.label_type == "text" and self.type in ("categorical", "text")

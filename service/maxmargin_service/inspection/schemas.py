from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field

from maxmargin.data.tables import DateOrder
from maxmargin_service.models.schemas import Optimality
from maxmargin_service.web.schemas import Label, Notice, Page, RowLabel

Kind: TypeAlias = Literal["on_margin", "inside_margin", "misclassified", "on_tube", "outside_tube"]
SORT_PATTERN = "^-?(machine|row|alpha|coefficient|slack|geometric_margin)$"


MissingIndicator = Annotated[
    bool, Field(description="If true, a last, unscaled feature is 1 where the value is missing")
]


Fence = Annotated[float | None, Field(description="Extreme cells, beyond this, count as missing")]
Knots = Annotated[
    dict[Literal["x", "y"], list[float]] | None,
    Field(description="With quantile scaling, a value is first read off the line through these"),
]


class NumericColumn(BaseModel):
    """Encoded as (value − shift) / divisor. A duration's value is its seconds."""

    name: str
    type: Literal["numeric", "duration"]
    impute: float = Field(description="Stands in for a null")
    shift: float
    divisor: float
    knots: Knots = None
    missing_indicator: MissingIndicator = False
    missing_below: Fence = None
    missing_above: Fence = None


class CategoricalColumn(BaseModel):
    """Encoded as one 0 or 1 for each category."""

    name: str
    type: Literal["categorical"]
    impute: str | None = Field(description="Stands in for a null")
    categories: list[str]
    case_sensitive: bool = Field(False, description="If true, letter case tells categories apart")


class DateColumn(BaseModel):
    """With d in days since 1970-01-01 00:00 UTC: (d − shift) / divisor, then sin(2πd / period)
    and cos(2πd / period) for each period. For a null, d is `impute_days`, and the waves are 0.
    """

    name: str
    type: Literal["date"]
    impute: str = Field(description="`impute_days` as a date")
    impute_days: float
    shift: float
    divisor: float
    knots: Knots = None
    periods: dict[str, float] = Field(description="The year, the week and the day, in days")
    date_order: DateOrder | None = Field(description="How a date such as 01/02/03 is read")
    missing_indicator: MissingIndicator = False
    missing_below: Fence = None
    missing_above: Fence = None


class TimeColumn(BaseModel):
    """With h in hours since midnight: sin(2πh / 24) and cos(2πh / 24), each less its `shift`, and
    over `divisor`. Both are 0 for a null.
    """

    name: str
    type: Literal["time"]
    shift: list[float]
    divisor: float
    missing_indicator: MissingIndicator = False


class TagsColumn(BaseModel):
    """Encoded as one 0 or 1 for each tag."""

    name: str
    type: Literal["tags"]
    tags: list[str]


class TextColumn(BaseModel):
    """Encoded as `width` features, which are not scaled."""

    name: str
    type: Literal["text"]
    method: Literal["tfidf", "embedding"]
    width: int
    word_ngrams: list[int] | None = None
    char_ngrams: list[int] | None = None
    encoder: str | None = None
    digest: str | None = Field(None, description="The hash of the encoder's files")


class TargetScale(BaseModel):
    """The solver saw (target − shift) / divisor. Coefficients and intercepts already undo that."""

    shift: float
    divisor: float
    log_offset: float | None = Field(
        None, description="If present, log(target + this) stood for the target"
    )
    transform: str | None = Field(None, description="`log` or `sqrt`, if one was applied first")
    variance: float | None = Field(
        None, description="Of the transformed target's errors. It makes the answer a mean"
    )
    lower: float | None = Field(None, description="If present, no answer is below it")
    upper: float | None = Field(None, description="If present, no answer is above it")


class ColumnWeight(BaseModel):
    name: str
    weight: float = Field(description="How far a step of 1 in its scaled features moves a row")


class ColumnCurve(BaseModel):
    """It is straight between its points, and level beyond them."""

    name: str
    x: list[float] = Field(description="In the column's own units. A date's are days since 1970")
    y: list[float] = Field(description="The place that the kernel gives to each")


class FeatureMap(BaseModel):
    """The kernel sees a row's `encoded_features`, along any `curves`, times the `factors`."""

    form: str | None = Field(description="Null, with empty lists, without feature learning")
    rounds: int = Field(description="With 0, no round validated better, and nothing is changed")
    columns: list[ColumnWeight] = Field(description="The kept columns, the heaviest first")
    encoded_features: list[str] = Field(description="The features that were kept")
    factors: list[float] | list[list[float]] = Field(description="One per feature, or a matrix")
    weights: list[float] = Field([], description="Of each of those features, such as a category")
    curves: list[ColumnCurve] = Field([], description="Of numeric columns, with the form `curves`")


class ColumnImportance(BaseModel):
    name: str
    importance: float = Field(description="How much worse the metric gets when it is shuffled")
    standard_error: float | None = Field(None, description="Within two of these, it may be noise")


class Importance(Page[ColumnImportance]):
    """The most important come first. Of very many columns, only the most promising are listed."""

    metric: str
    n_rows: int = Field(description="The validation rows behind each figure, counting repeats")


class Preprocessing(BaseModel):
    scale: str | dict[str, float]
    columns: list[
        NumericColumn | CategoricalColumn | DateColumn | TimeColumn | TagsColumn | TextColumn
    ]
    encoded_features: list[str]
    target: TargetScale | None = Field(description="A regressor's scaling of its target")


class Machine(BaseModel):
    """f(x) = Σ coefficient · k(support vector, x) + scaled_intercept, on preprocessed rows."""

    index: int
    positive: Label | None
    negative: Label | None = Field(description="Null for all the other classes")
    intercept: float = Field(description="For a linear model, of unscaled input, as `weights` are")
    scaled_intercept: float
    margin_width: float | None = Field(description="2 / ‖w‖, in the space that the solver saw")
    epsilon: float | None = Field(description="Half the height of a regressor's tube")
    n_support_vectors: int
    optimality: Optimality
    weights: list[float] | dict[str, float] | None = Field(
        None, description="With `include=weights`: one for each encoded feature, or the `top` ones"
    )


class SupportVector(BaseModel):
    """Fields that the model's method lacks are null."""

    machine: int
    row: int = Field(description="Its position in the data set, from 0")
    label: RowLabel | None
    alpha: float | None
    coefficient: float | None = Field(description="Its signed factor in the decision function")
    slack: float | None
    geometric_margin: float | None
    kind: Kind | None
    features: Any = Field(None, description="With `include=features`: the row as it was given")


class ClassScores(BaseModel):
    label: Label
    precision: float | None
    recall: float | None
    f1: float | None
    support: int
    roc_auc: float | None = Field(None, description="One-vs-rest, for the 20 rarest classes")
    average_precision: float | None = Field(None, description="For the same classes as `roc_auc`")


class Scores(BaseModel):
    """Only the scores of the model's task are present. An undefined score is null."""

    n_rows: int = Field(description="How many rows were scored")
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    weighted_accuracy: float | None = Field(
        None, description="Present with a class_weight by label"
    )
    micro_f1: float | None = None
    hamming_loss: float | None = None
    macro_f1: float | None = None
    precision: float | None = Field(None, description="The positive class's, with two classes")
    recall: float | None = None
    f1: float | None = None
    threshold: float | None = Field(None, description="A goal's, or the default model's")
    expected_cost: float | None = Field(None, description="The mean cost of a row, by the goal")
    roc_auc: float | None = None
    average_precision: float | None = None
    log_loss: float | None = None
    per_class: list[ClassScores] | None = None
    confusion_matrix: list[list[int]] | None = Field(None, description="Rows are the true classes")
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    n_outliers: int | None = None
    outlier_share: float | None = None
    standard_errors: dict[str, float] | None = Field(
        None, description="By metric, for a validation or an evaluation"
    )


class Group(BaseModel):
    column: str
    value: str | None = Field(description="A category, a value or a range; null for missing cells")
    low: float | None = Field(None, description="A range holds the numbers above this")
    high: float | None = Field(None, description="A range holds the numbers up to this")
    n_rows: int
    metrics: Scores
    worse: list[str] = Field(description="The metrics that are clearly worse than for other rows")


class TrainingScores(Scores):
    sampled: bool = Field(description="Whether a sample stood in for all the training rows")


class ValidationScores(Scores):
    method: Literal["folds", "holdout", "dataset"]
    folds: int | None = None
    holdout: float | None = None
    group: str | None = Field(None, description="The column whose groups stayed together")
    n_groups: int | None = None
    time: str | None = Field(None, description="The column by which the held-out rows were later")
    repeats: int = Field(1, description="A row counts once in each repeat")
    nested: bool = Field(False, description="Each fold ran a search of its own")
    optimistic: bool = Field(False, description="A search chose the model by these very scores")


class Candidate(BaseModel):
    params: dict[str, Any]
    training: float | None = Field(description="The metric on the rows that its folds trained on")
    validation: float | None = Field(description="The metric on the held-out rows")
    n_rows: int = Field(description="How many rows a fold trained on")
    n_scored: int | None = Field(None, description="The held-out rows behind its score")
    dropped: bool = Field(description="Dropped early: its scores are from fewer rows or folds")
    error: Notice | None = Field(description="Why it has no scores")


class SearchReport(BaseModel):
    metric: str
    best: dict[str, Any] = Field(description="The winner's `params`, and any that all share")
    candidates: list[Candidate]


class Baselines(BaseModel):
    """Scores of simple models on the rows behind the validation scores."""

    constant: Scores = Field(description="The scores of one answer for every row")
    linear: Scores | None = Field(description="The scores of logistic or ridge regression")


class Agreement(BaseModel):
    """How far a compressed model agrees with its original, on rows that it did not learn from."""

    n_vectors: int
    original_n_vectors: int
    agreement: float = Field(description="The share of equal answers, or for a regressor their R²")
    rmse: float | None = Field(description="The RMSE from the original regressor's answers")
    n_rows: int
    rows: Literal["dataset", "vectors"] = Field(
        description="The original's vectors are the hardest rows"
    )


class Metrics(BaseModel):
    training: TrainingScores | None = Field(description="Null for an imported or compressed model")
    validation: ValidationScores | None
    unseen_subjects: ValidationScores | None = Field(
        None, description="With whole subjects held out, where a column repeats them"
    )
    groups: list[Group] | None = Field(None, description="Of the validation rows, for a table")
    baselines: Baselines | None
    search: SearchReport | None
    compression: Agreement | None = None


class ColumnDrift(BaseModel):
    name: str
    moved: bool
    psi: float = Field(description="The population stability index")
    p_value: float = Field(description="The chance of such a change in a sample of the same data")
    median: float | None = Field(description="A date counts in days, and a text by its length")
    training_median: float | None
    missing: float = Field(description="The share of its cells that are missing")
    training_missing: float
    unseen: float | None = Field(description="The share with a category that training never saw")
    n_out_of_range: int

"""The suite's rows, by the names that `--rows` takes."""

from dataclasses import replace

from benchmarks.growth import FitGrowth, Growth, PredictionGrowth, UploadGrowth
from benchmarks.kernel_models import Setting
from benchmarks.kernel_work import Fit, Grid, Predict
from benchmarks.linear_work import LinearFit
from benchmarks.memory import MemoryBudget
from benchmarks.race import Race
from maxmargin.kernels.tiles import level_gain

Row = Race | MemoryBudget | Growth

LETTER = Setting(C=16, gamma=4)
A9A = Setting(C=1, gamma=0.05)
FASHION = Setting(C=10, gamma=0.010235)  # the γ that "scale" gives on all its rows
MNIST = Setting(C=10, gamma=0.0134)
CIFAR = Setting(C=3, gamma=0.005)
HEAT_ROWS = 5000


def _long_rows(title: str, fit: Fit, target: float) -> Race:
    return Race(f"RBF fit: {title}", fit, target, heat=replace(fit, n_rows=HEAT_ROWS))


def _bytes(title: str, fit: Fit, target: float) -> Race:
    """`target` is for CPUs that multiply four pairs of bytes in a lane. Others get two thirds."""
    return _long_rows(title, fit, target if level_gain() > 2 else round(target * 2 / 3, 1))


def _variant(title: str, setting: Setting, *, weighted: bool = False) -> Race:
    fit = Fit("fashion-mnist", setting, 10_000, weighted=weighted)
    return Race(f"{title}: Fashion-MNIST, first 10,000", fit, None)


def _prediction(title: str, work: Predict, target: float = 1.7, *, has_heat: bool = True) -> Race:
    heat = replace(work, n_rows=HEAT_ROWS) if has_heat else None
    return Race(f"Batch prediction: {title}", work, target, heat=heat)


def with_quick_grid(row: Row) -> Row:
    """The peer searches one fold of the five."""
    if not (isinstance(row, Race) and isinstance(row.work, Grid)):
        return row
    return replace(row, work=replace(row.work, peer_on_one_fold=True))


def _grid(title: str, work: Grid) -> Race:
    return Race(f"5 × 5 grid, 5 folds: {title}", work, 25, repeats=1, heat=replace(work, reach=0))


ROWS: dict[str, Row] = {
    "letter": Race("RBF fit: letter", Fit("letter.scale", LETTER), 12),
    "cod-rna": Race("RBF fit: cod-rna", Fit("cod-rna.std", Setting(C=10, gamma=0.5)), 12),
    "a9a": Race("RBF fit: a9a", Fit("a9a", A9A, is_sparse=True), 15),
    "w8a": Race("RBF fit: w8a", Fit("w8a", Setting(C=8, gamma=0.05), is_sparse=True), 12),
    "usps": Race("RBF fit: usps", Fit("usps", Setting(C=8, gamma=1 / 128)), 6),
    "cadata": Race("SVR fit: cadata", Fit("cadata", Setting(C=10, gamma=0.5, epsilon=0.1)), 6),
    "fashion": _bytes("Fashion-MNIST", Fit("fashion-mnist", FASHION), 10),
    "mnist": _bytes("MNIST", Fit("mnist", MNIST), 10),
    "cifar-10k": _bytes("CIFAR-10, first 10,000", Fit("cifar-10", CIFAR, 10_000), 6),
    "two-classes": _bytes(
        "MNIST, 30,000, odd or even", Fit("mnist", MNIST, 30_000, odd_or_even=True), 6
    ),
    "two-classes-floats": _long_rows(
        "Fashion-MNIST with noise, 30,000, odd or even",
        Fit("fashion-mnist", FASHION, 30_000, odd_or_even=True, jitter=0.01),
        3,
    ),
    "linear-20ng": Race("Linear fit: 20ng", LinearFit("20ng.tfidf", 1), 2),
    "linear-fashion": Race("Linear fit: Fashion-MNIST", LinearFit("fashion-mnist", 0.01), 2),
    "linear-a9a": Race("Linear fit: a9a", LinearFit("a9a", 1, is_sparse=True), 1),
    "linear-w8a": Race("Linear fit: w8a", LinearFit("w8a", 1, is_sparse=True), 1),
    "linear-wide": Race(
        "Linear fit: CIFAR-10, 2,500, odd or even, C 100",
        LinearFit("cifar-10", 100, 2500, odd_or_even=True),
        1,
    ),
    "predict-fashion": _prediction("Fashion-MNIST", Predict("fashion-mnist", FASHION), 5),
    "predict-a9a": _prediction("a9a", Predict("a9a", A9A, is_sparse=True)),
    "predict-letter": _prediction("letter", Predict("letter.scale", LETTER), has_heat=False),
    "poly": _variant("Polynomial fit", replace(FASHION, kernel="poly", coef0=1)),
    "sigmoid": _variant("Sigmoid fit", Setting(C=10, gamma=0.001, kernel="sigmoid", coef0=-1)),
    "ovr": _variant("One-vs-rest RBF fit", replace(FASHION, against_rest=True)),
    "weighted": _variant("Weighted RBF fit", FASHION, weighted=True),
    "memory": MemoryBudget("Fashion-MNIST in 512 MB", Fit("fashion-mnist", FASHION), 512),
    "growth-upload": UploadGrowth("Upload of a CSV file, 20,000 to 200,000 rows"),
    "growth-linear": FitGrowth("Linear fit, likewise", "linear"),
    "growth-kernel": FitGrowth("RBF fit, likewise; work is rows × support vectors", "rbf"),
    "growth-predict": PredictionGrowth("RBF prediction, likewise"),
    "cifar": _bytes("CIFAR-10, all 50,000", Fit("cifar-10", CIFAR), 6),
    "grid-fashion": _grid("Fashion-MNIST, first 10,000", Grid("fashion-mnist", FASHION, 10_000)),
    "grid-letter": _grid("letter", Grid("letter.scale", LETTER)),
}

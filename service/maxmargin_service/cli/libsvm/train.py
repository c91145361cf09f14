"""`maxmargin svm-train`"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import typer

from maxmargin.estimators.classifier import Classifier
from maxmargin.exchange.libsvm.conversion import pair_place
from maxmargin.exchange.libsvm.fit import LibsvmFit, LibsvmSettings
from maxmargin.exchange.libsvm.model_format import CLASSIFIERS, SVM_TYPES, write_model
from maxmargin.fitted.machine import Machine
from maxmargin.kernels.families import make_kernel
from maxmargin.runtime.files import refuse_to_overwrite
from maxmargin_service.cli.failure import fail
from maxmargin_service.cli.libsvm import validation
from maxmargin_service.cli.libsvm.files import Rows, read_rows
from maxmargin_service.cli.libsvm.flags import QUIET, Flag, choice, number, parse
from maxmargin_service.cli.libsvm.machine import Trainer, predict

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
FLAGS = {
    "s": choice("0 C-SVC, 1 nu-SVC, 2 one-class, 3 epsilon-SVR or 4 nu-SVR", 0, len(SVM_TYPES)),
    "t": choice("0 linear, 1 polynomial, 2 RBF, 3 sigmoid or 4 precomputed", 2, len(KERNELS)),
    "d": Flag("the polynomial's degree", 3, int),
    "g": Flag("gamma; by default 1 / the largest index", None, number),
    "r": Flag("coef0", 0, number),
    "c": Flag("C", 1, number),
    "n": Flag("nu", 0.5, number),
    "p": Flag("the tube's epsilon", 0.1, number),
    "m": Flag("memory for kernel values in MB, of which there is at least 2048", 100, number),
    "e": Flag("the tolerance", 0.001, number),
    "h": choice("0 or 1, with no effect: the solver shrinks where that pays", 1, 2),
    "b": choice("1 to fit probabilities too", 0, 2),
    "wi": Flag("a factor on C for the class i, as in -w3 10; several multiply", None, number),
    "v": Flag("cross-validate in so many folds, and write no model", None, int),
    "q": QUIET,
}
PROBABILITY_FOLDS = 5


def run(arguments: Sequence[str]) -> None:
    flags, files = parse(arguments, FLAGS, "svm-train", "training_file [model_file]")
    if flags["v"] is not None and flags["v"] < 2:
        fail("-v takes at least 2 folds.")
    if flags["s"] == 2 and flags["b"]:
        fail("A one-class machine has no probabilities: leave -b out.")
    target = files[1] if len(files) > 1 else f"{Path(files[0]).name}.model"
    refuse_to_overwrite(target, files[0])
    rows = read_rows(files[0])
    trainer = _trainer(flags, rows)
    if flags["v"]:
        _cross_validate(trainer, rows, flags["v"])
        return
    fit = trainer.fit(rows)
    lines, model = list(_describe(fit, trainer, rows)), fit.model
    if flags["b"] and model.svm_type not in CLASSIFIERS:
        residuals = rows.labels - validation.out_of_fold(trainer, rows, PROBABILITY_FOLDS)
        model = replace(model, prob_a=np.array([scale := validation.laplace_scale(residuals)]))
        lines.append(validation.describe_laplace(scale))
    write_model(model, target)
    if not flags["q"]:
        typer.echo("\n".join(lines))
    for notice in fit.estimator.warnings_:
        typer.echo(f"WARNING: {notice['detail']}", err=True)


def _trainer(flags: dict[str, Any], rows: Rows) -> Trainer:
    gamma = flags["g"] or 1 / max(1, rows.x.shape[1] - 1)
    settings = LibsvmSettings(
        svm_type=list(SVM_TYPES)[flags["s"]],
        kernel=make_kernel(KERNELS[flags["t"]], gamma, flags["r"], flags["d"]),
        C=flags["c"],
        nu=flags["n"],
        epsilon=flags["p"],
        tol=flags["e"],
        probability=bool(flags["b"]),
        cache_mb=flags["m"],
    )
    weights = {int(name[1:]): flags[name] for name in flags if name not in FLAGS}
    for label in sorted(weights.keys() - set(rows.labels.tolist())):
        typer.echo(f"WARNING: no row has the label {label}, which -w{label} names.", err=True)
    return Trainer(settings, weights)


def _cross_validate(trainer: Trainer, rows: Rows, n_folds: int) -> None:
    predicted = validation.out_of_fold(trainer, rows, n_folds)
    if trainer.settings.svm_type.endswith("svr"):
        error, correlation = validation.regression_scores(rows.labels, predicted)
        typer.echo(f"Cross Validation Mean squared error = {error:g}")
        typer.echo(f"Cross Validation Squared correlation coefficient = {correlation:g}")
    else:
        typer.echo(f"Cross Validation Accuracy = {100 * np.mean(predicted == rows.labels):g}%")


def _describe(fit: LibsvmFit, trainer: Trainer, rows: Rows) -> Iterator[str]:
    """Yields the lines that LIBSVM prints for each machine."""
    settings, model, svm_type = trainer.settings, fit.model, fit.model.svm_type
    cost = 1.0 if svm_type in ("nu_svc", "one_class") else float(settings.C)
    costs = np.full(len(rows.labels), cost)
    if svm_type == "c_svc":
        for label, weight in trainer.class_weights.items():
            costs[rows.labels == label] *= weight
    for machine in fit.estimator.machines_ if len(model.rho) else ():  # one class has none
        members, place = np.full(len(costs), True), 0
        if machine.pair is not None:
            assert model.labels is not None
            assert isinstance(fit.estimator, Classifier)
            second, first = fit.estimator.classes_[np.array(machine.pair)].tolist()
            members = np.isin(rows.labels, model.labels[[first, second]])
            place = pair_place(first, second, len(model.labels))
        alphas, bounds = machine.columns()["alphas"], costs[machine.rows]
        share = alphas.sum() / costs[members].sum()
        yield f"optimization finished, #iter = {machine.optimality['iterations']}"
        if svm_type == "nu_svc":
            yield f"C = {(bounds := share / settings.nu):f}"
        elif svm_type == "nu_svr":
            yield f"epsilon = {machine.epsilon:f}"
        elif svm_type != "one_class" and not np.ptp(costs[members]):
            yield f"nu = {share:f}"
        yield f"obj = {_objective(machine, fit, rows, settings):f}, rho = {model.rho[place]:f}"
        yield f"nSV = {len(alphas)}, nBSV = {np.count_nonzero(alphas >= bounds * (1 - 1e-9))}"
    if svm_type in CLASSIFIERS:
        yield f"Total nSV = {len(fit.support)}"


def _objective(machine: Machine, fit: LibsvmFit, rows: Rows, settings: LibsvmSettings) -> float:
    """Returns the dual objective as LIBSVM states it, which is defined for any kernel."""
    columns, svm_type = machine.columns(), settings.svm_type
    alphas = columns["alphas"]
    if svm_type in CLASSIFIERS:
        return float(alphas @ columns["margins"] / 2 - alphas.sum() * (svm_type == "c_svc"))
    if not len(alphas):
        return 0.0
    without_rho = replace(fit.model, rho=np.zeros(1))
    values = predict(without_rho, rows.x[machine.rows], with_probabilities=False)
    assert values.decision_values is not None
    half_norm = columns["coefficients"] @ values.decision_values[:, 0] / 2
    if svm_type == "one_class":
        return float(half_norm)
    paid = settings.epsilon * alphas.sum() * (svm_type == "epsilon_svr")
    return float(half_norm + paid - columns["coefficients"] @ rows.labels[machine.rows])

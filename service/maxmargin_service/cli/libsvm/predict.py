"""`maxmargin svm-predict`"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer

from maxmargin.exchange.libsvm.model_format import CLASSIFIERS, parse_model
from maxmargin.runtime.files import refuse_to_overwrite, replacing
from maxmargin_service.cli.failure import fail
from maxmargin_service.cli.libsvm.files import MAX_INDEX, read_rows
from maxmargin_service.cli.libsvm.flags import QUIET, choice, parse
from maxmargin_service.cli.libsvm.machine import predict
from maxmargin_service.cli.libsvm.validation import describe_laplace, regression_scores

FLAGS = {"b": choice("1 to predict probabilities", 0, 2), "q": QUIET}
MAX_CLASSES = 10_000


def run(arguments: Sequence[str]) -> None:
    flags, files = parse(arguments, FLAGS, "svm-predict", "test_file model_file output_file")
    refuse_to_overwrite(files[2], *files[:2])
    model = parse_model(Path(files[1]).read_bytes(), MAX_CLASSES, MAX_INDEX, [], index_base=0)
    rows, report = read_rows(files[0]), []
    if model.prob_a is None and flags["b"]:
        fail("The model has no probabilities: train it with -b 1, or leave -b out.")
    if model.prob_a is not None and not flags["b"]:
        report.append("Model supports probability estimates, but disabled in prediction.")
    elif model.prob_a is not None and model.svm_type not in CLASSIFIERS:
        report.append(describe_laplace(model.prob_a[0]))

    answer = predict(model, rows.x, with_probabilities=bool(flags["b"]))
    with replacing(files[2]) as draft, draft.open("w", encoding="ascii", newline="\n") as out:
        if answer.probabilities is None:
            np.savetxt(out, answer.labels, "%.17g")
        else:
            assert model.labels is not None
            in_order = answer.probabilities[:, np.argsort(np.argsort(model.labels))]
            print("labels", *model.labels.tolist(), file=out)
            formats = ["%d"] + ["%g"] * len(model.labels)
            np.savetxt(out, np.column_stack([answer.labels, in_order]), formats)

    if model.svm_type.endswith("svr"):
        error, correlation = regression_scores(rows.labels, answer.labels)
        report.append(f"Mean squared error = {error:g} (regression)")
        report.append(f"Squared correlation coefficient = {correlation:g} (regression)")
    else:
        right, total = np.count_nonzero(answer.labels == rows.labels), len(rows.labels)
        report.append(f"Accuracy = {100 * right / total:g}% ({right}/{total}) (classification)")
    if not flags["q"]:
        typer.echo("\n".join(report))

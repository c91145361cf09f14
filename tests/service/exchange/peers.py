"""LIBSVM and onnxruntime, as the oracles of export and import."""

import ctypes
import math

import numpy as np
import onnx
import onnxruntime
from libsvm import svm, svmutil
from threadpoolctl import ThreadpoolController

# On a busy machine LIBSVM's threads spend seconds waiting for each other.
one_thread = ThreadpoolController().wrap(limits=1, user_api="openmp")


def blobs(n_classes, n_rows=150, seed=0):
    """Classes that overlap, with a target for regression."""
    random = np.random.default_rng(seed)
    codes = random.permutation(n_rows) % n_classes
    x = np.random.default_rng(n_classes).normal(size=(n_classes, 4))[codes]
    x = (x + random.normal(size=x.shape)).astype(np.float32).astype(np.float64)
    return x, codes, 50 + 20 * np.sin(x[:, 0]) + 5 * x[:, 1]


def run_onnx(content, inputs):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def libsvm_rows(x, base=1):
    return [{base + at: value for at, value in enumerate(row) if value} for row in x.tolist()]


@one_thread
def libsvm_train(path, x, y, options, base=1):
    model = svmutil.svm_train(np.asarray(y).tolist(), libsvm_rows(x, base), f"-q {options}")
    svmutil.svm_save_model(str(path), model)
    return path.read_bytes()


@one_thread
def libsvm_predict(path, x, base=1, probability=False):
    """Labels, and decision values or else probabilities by ascending class."""
    model = svmutil.svm_load_model(str(path))
    # Not svmutil.svm_predict, whose buffer is too short for a nu_svc of three classes or more.
    n_classes, library = model.get_nr_class(), svm.libsvm
    predict = library.svm_predict_probability if probability else library.svm_predict_values
    buffer = (ctypes.c_double * (n_classes if probability else math.comb(n_classes, 2)))()
    labels, values = [], []
    for row in libsvm_rows(x, base):
        labels.append(predict(model, svm.gen_svm_nodearray(row)[0], buffer))
        values.append(list(buffer))
    values = np.array(values)
    return np.array(labels), values[:, np.argsort(model.get_labels())] if probability else values


def has_tied_votes(scores):
    votes = np.sort(np.rint(scores), axis=1)
    return (votes[:, -1] == votes[:, -2]) & (votes.shape[1] > 2)

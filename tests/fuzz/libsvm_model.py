"""LIBSVM model files. One that is accepted must also predict."""

import numpy as np

from maxmargin.errors import InvalidInputError
from maxmargin.exchange.libsvm.model_format import FIELDS
from maxmargin.exchange.libsvm_import import read_model
from maxmargin_service.settings import Settings

SETTINGS = Settings(max_features=1000)
SEEDS = [
    b"svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 3\ntotal_sv 3\nrho 0.1 -0.2 0.3\n"
    b"label 2 0 1\nprobA -1 -2 -3\nprobB 0 0.1 0.2\nnr_sv 1 1 1\nSV\n"
    b"1 1 1:1\n-1 1 2:1\n-1 -1 1:-1 3:2\n",
    b"svm_type nu_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    b"nr_sv 1 1\nSV\n1 0:1\n-1\n",
    b"svm_type epsilon_svr\nkernel_type polynomial\ndegree 3\ngamma 1\ncoef0 1\nnr_class 2\n"
    b"total_sv 1\nrho 2\nprobA 1\nSV\n0.5 1:2\n",
    b"svm_type one_class\nkernel_type sigmoid\ngamma 1\ncoef0 0\nnr_class 2\ntotal_sv 0\n"
    b"rho 1\nSV\n",
]
WORDS = [*FIELDS, "nu_svr", "precomputed", "SV\n", "1e50", "nan", "2147483647", "qid:", "#"]


def check(data):
    try:
        model = read_model(data, SETTINGS)
        prediction = model.apply(np.ones((2, model.reader.n_features)), [])
    except InvalidInputError:
        return
    assert len(prediction.labels) == 2
    assert np.isfinite(prediction.decision_values).all()

"""Formulations and multiclass schemes, as classes that follow scikit-learn's conventions."""

from maxmargin.estimators.svc import SVC

# By the `type` that requests and model files name.
ESTIMATORS = {estimator.type_name: estimator for estimator in (SVC,)}

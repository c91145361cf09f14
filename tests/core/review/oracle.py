from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags


class Wrapped(BaseEstimator):
    """A model as scikit-learn's inspection takes it."""

    def __init__(self, model):
        self.model, self.classes_ = model, model.classes_

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes_ is None else "classifier"
        tags.classifier_tags = None if self.classes_ is None else ClassifierTags()
        return tags

    def fit(self):
        return self

    def predict(self, rows):
        return self.model.predict(rows).to_numpy()

    def predict_proba(self, rows):
        return self.model.predict_proba(rows).to_numpy()

"""The examples of training requests in Swagger UI."""

from maxmargin_service.web.schemas import example

DEMO = {
    "x": [{"width": w, "height": h} for w, h in ((1, 1), (1, 2), (2, 1), (4, 3), (4, 4), (3, 4))],
    "y": ["small", "small", "small", "large", "large", "large"],
}
VALIDATED = {**DEMO, "validation": {"folds": 3}}
MESSAGES = ("Win a prize now", "Free prize inside", "See you at noon", "Lunch at noon?")
TRAIN = {
    "inline": example(
        "Rows in the request", **VALIDATED, estimator={"type": "svc", "kernel": "linear"}
    ),
    "dataset": example("An uploaded table (put in its id)", dataset="ID", target="size"),
    "text": example(
        "Free text",
        x=[{"message": text} for text in MESSAGES],
        y=["spam", "spam", "ham", "ham"],
        text={"message": "tfidf"},
    ),
    "labels": example(
        "Several labels for a row",
        x=DEMO["x"],
        y=[[], ["tall"], ["wide"], ["wide"], ["tall", "wide"], ["tall"]],
    ),
    "precomputed": example(
        "A matrix of kernel values",
        x=[[1, 0.8, 0.1], [0.8, 1, 0.2], [0.1, 0.2, 1]],
        y=["a", "a", "b"],
        estimator={"kernel": "precomputed"},
    ),
    "sparse": example(
        "A linear model that keeps few columns",
        **DEMO,
        estimator={"kernel": "linear", "loss": "logistic", "penalty": "l1"},
    ),
    "search": example(
        "A grid of candidates", **VALIDATED, search={"grid": {"C": [0.1, 1, 10], "gamma": [0.1, 1]}}
    ),
    "best": example(
        "The best model that a few seconds can find", **VALIDATED, search="best", time_limit_s=2
    ),
    "goal": example(
        "A threshold for the costs of the two mistakes, and tags",
        **VALIDATED,
        goal={"costs": {"false_positive": 10, "false_negative": 90}},
        estimator={"positive_class": "large"},
        tags={"campaign": "spring"},
    ),
    "features": example(
        "Learned features, with repeated validation",
        **DEMO,
        scale="quantile",
        estimator={"kernel": "laplacian", "feature_learning": "diagonal"},
        validation={"folds": 3, "repeats": 2},
    ),
    "forecast": example(
        "A quantity on a log scale, validated on later rows",
        x=[{"week": week, "price": 5 - week % 3} for week in range(8)],
        y=[10.5, 21.0, 39.5, 11.0, 19.5, 42.0, 10.0, 20.5],
        target_transform="log",
        validation={"time": "week", "holdout": 0.25},
    ),
    "online": example(
        "A model that can be updated",
        **VALIDATED,
        estimator={"type": "svc", "kernel": "linear", "solver": "sgd"},
    ),
}
UPDATE = {
    "inline": example(
        "After training the example that can be updated", x=[[0, 1], [5, 4]], y=["small", "large"]
    )
}
COMPRESS = {"smaller": example("After training an example with a kernel", n_vectors=1)}
THRESHOLD = {"lower": example("After training the first example", threshold=0.3)}

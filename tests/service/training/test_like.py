from tests.service.harness import TWO_POINTS, problem


def month(header, extra=""):
    rows = (f"{1000 + n % 3},{n},{n % 7},{'yes' if n > 20 else 'no'}{extra}" for n in range(40))
    return "\n".join([header, *rows])


def test_next_months_file_is_trained_with_last_months_columns_and_settings(service):
    first = service.train(
        dataset=service.upload(month("postcode,spend,noise,churn"))["id"],
        target="churn",
        ignore=["noise"],
        types={"postcode": "categorical"},
        scale="minmax",
        estimator={"C": 7, "kernel": "poly", "degree": 2},
        validation={"folds": 4},
    )
    dataset = service.upload(month("Postcode,SPEND,noise,Churn,new", ",1"))["id"]
    second = service.train(dataset=dataset, like=first.ref)
    assert second.get()["estimator"] == first.get()["estimator"]
    assert second.get("metrics")["validation"] == first.get("metrics")["validation"]
    assert second.get()["features"] == ["Postcode", "SPEND"]

    changed = {"estimator": {"kernel": "linear"}, "ignore": ["postcode"], "scale": None}
    third = service.train(dataset=dataset, like=second.ref, **changed).get()
    assert (third["estimator"]["C"], third["estimator"]["kernel"]) == (7, "linear")
    assert (third["features"], third["scale"]) == (["SPEND"], "standard")
    other_type = service.train(dataset=dataset, like=first.ref, estimator={"type": "knn"})
    assert other_type.get()["estimator"]["k"] == 5

    lacking = service.upload(month("postcode,spent,noise,churn"))["id"]
    assert "'spend'" in problem(service.submit(dataset=lacking, like=first.ref))


def test_a_guessed_type_is_kept_and_an_unknown_model_refused(service):
    first = service.train(x=[[0], [1], [2]], y=[0.5, 1, 2])
    assert service.train(**TWO_POINTS, like=first.ref).get()["estimator"]["type"] == "svr"
    problem(service.submit(**TWO_POINTS, like="nothing"), code="model_not_found")


def test_a_grid_takes_the_place_of_the_fields_that_it_names(service):
    dataset = service.upload(month("postcode,spend,noise,churn"))["id"]
    first = service.train(dataset=dataset, target="churn", estimator={"C": 7})
    second = service.train(dataset=dataset, like=first.ref, search={"grid": {"C": [2, 3]}})
    assert second.get()["estimator"]["C"] in (2, 3)
    mixed = service.train(
        dataset=dataset, target="churn", search={"grid": {"type": ["svc", "knn"]}}
    )
    assert service.train(dataset=dataset, like=mixed.ref).get("metrics") == mixed.get("metrics")

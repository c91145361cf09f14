from tests.service.harness import PENGUINS, ok, problem


def test_upload_list_read_and_delete(service):
    response = service.post("/v1/datasets", files={"file": ("../pen guins.csv", PENGUINS)})
    dataset = ok(response, 201)
    assert dataset["name"] == "../pen guins.csv"
    path = response.headers["location"]
    assert ok(service.get(path)) == dataset
    listed = ok(service.get("/v1/datasets", params={"limit": 1}))
    assert [item["id"] for item in listed["items"]] == [dataset["id"]]

    ok(service.delete(path), 204)
    problem(service.get(path), 404, "dataset_not_found")
    problem(service.delete(path), 404)
    assert ok(service.get("/v1/datasets"))["total"] == listed["total"] - 1
    assert not list(service.home.rglob(f"{dataset['id']}*"))


def test_a_model_outlives_its_data_set(service):
    dataset = service.upload("a,b\n1,low\n2,low\n8,high\n9,high\n", name="tiny")
    version = service.train(dataset=dataset["id"], target="b")
    ok(service.delete(f"/v1/datasets/{dataset['id']}"), 204)
    assert version.predict([[0], [10]]) == ["low", "high"]
    assert version.items("support-vectors", include="features")[0]["features"] == {"a": 1}


def test_a_multipart_upload_needs_the_field_file_and_no_other(service):
    assert "'data'" in problem(service.post("/v1/datasets", files={"data": PENGUINS.encode()}))
    both = service.post("/v1/datasets", files={"file": PENGUINS.encode()}, data={"header": "false"})
    assert "query" in problem(both)
    broken = {"content-type": "multipart/form-data; boundary=x"}
    problem(service.post("/v1/datasets", content="no parts", headers=broken))

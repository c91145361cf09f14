import shutil

import pytest

from tests.service.datasets.files import as_csv
from tests.service.harness import Version, codes, ok, problem
from tests.tiny_encoder import write_encoder

TOPICS = {
    "card": "my card was declined",
    "cash": "the machine kept cash",
    "app": "无法登录手机应用程序",
}
ROWS = [
    [f"{text} on day {day}", day % 7, topic] for day in range(12) for topic, text in TOPICS.items()
]
REVIEWS = [[f"the parcel was {word} {n}", word] for n in range(8) for word in ("awful", "superb")]


@pytest.fixture(scope="module")
def tickets(service):
    return service.upload(as_csv([["text", "day", "topic"], *ROWS]))["id"]


@pytest.mark.parametrize(
    "fields",
    [{"ignore": ["day"]}, {"features": ["text"]}, {"ignore": ["day"], "text": {"TEXT": "tfidf"}}],
)
def test_free_text_alone_trains_a_linear_model_that_shows_its_words(service, tickets, fields):
    model = service.train(dataset=tickets, target="topic", **fields)
    estimator = model.get()["estimator"]
    assert (estimator["kernel"], estimator["multiclass"], codes(model.job)) == ("linear", "ovr", [])
    assert model.predict(["Card DECLINED", ["kept my cash"], {"text": "手机无法登录"}]) == list(
        TOPICS
    )
    assert codes(ok(model.ask(["zzz"]))) == ["unseen_words"]
    explained = ok(service.post(f"{model.path}/explain", json={"instances": ["it was declined"]}))
    assert explained["items"][0]["contributions"][0]["words"][0]["word"] == "declined"
    weights = model.items("machines", include="weights", top=3)[1]["weights"]
    assert all(name.startswith("text:") for name in weights)
    assert model.result("evaluate", dataset=tickets).json()["accuracy"] == 1


def test_text_beside_other_columns_is_used_and_retrained_alike(service, tickets):
    model = service.train(dataset=tickets, target="topic")
    assert (model.get()["features"], codes(model.job)) == (["text", "day"], [])
    as_categories = service.train(dataset=tickets, target="topic", types={"text": "categorical"})
    assert "text_as_categories" in codes(as_categories.job)
    options = {"method": "tfidf", "char_ngrams": False, "max_features": 20}
    first = service.train(dataset=tickets, target="topic", text={"text": options}, search="auto")
    again = service.train(dataset=tickets, like=first.ref, search=None)
    text, day = again.get("preprocessing")["columns"]
    assert (text["width"], text["char_ngrams"], day["type"]) == (20, None, "numeric")
    assert again.predict([["my card", None]]) == ["card"]


def test_a_few_sentences_in_a_request_are_text_too(service):
    model = service.train(
        x=[{"note": text} for text, _ in REVIEWS[:6]], y=[y for _, y in REVIEWS[:6]]
    )
    assert model.predict(["simply superb", "so awful"]) == ["superb", "awful"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ({"nope": "tfidf"}, "unknown_column"),
        ({"topic": "tfidf"}, "conflicting_columns"),
        ({"text": {"method": "tfidf", "word_ngrams": [3, 1]}}, "invalid_parameter"),
        ({"text": {"method": "embedding", "encoder": "someone/else"}}, "encoder_unavailable"),
    ],
)
def test_refusals(service, tickets, text, code):
    problem(service.submit(dataset=tickets, target="topic", text=text), code=code)


@pytest.mark.one_machine
@pytest.mark.slow
def test_an_encoder_lives_on_in_the_store(own_service, tmp_path):
    own_service.settings["encoders"] = write_encoder(tmp_path / "encoder")
    service = own_service.start()
    request = {"dataset": service.upload(as_csv([["note", "y"], *REVIEWS]))["id"], "target": "y"}
    model = service.train("reviews", **request, text={"note": "embedding"})
    assert model.predict(["dreadful", "splendid"]) == ["awful", "superb"]
    values = model.values(["it was splendid"])
    [cached] = (service.home / "store/embeddings").iterdir()
    written = cached.stat().st_mtime_ns
    service.train(**request, text={"note": "embedding"})
    assert cached.stat().st_mtime_ns == written

    service.kill()
    shutil.rmtree(tmp_path / "encoder")
    assert Version(service.start(), "reviews").values(["it was splendid"]) == values


def test_codes_beside_the_text_are_left_out(service):
    rows = [[f"T{n:03}x", text, topic] for n, (text, _, topic) in enumerate(ROWS)]
    model = service.train(
        dataset=service.upload(as_csv([["ref", "text", "y"], *rows]))["id"], target="y"
    )
    assert (model.get()["features"], codes(model.job)) == (["text"], ["column_left_out"])


def test_texts_with_no_words_fail_by_that_name(service):
    text = {"note": {"method": "tfidf", "char_ngrams": False}}
    job = ok(service.submit(x=[{"note": "..."}, {"note": "!"}], y=[0, 1], text=text, wait=60))
    assert job["error"]["code"] == "no_features"

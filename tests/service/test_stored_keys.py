"""The keys and names that the service stores. Renaming one would strand what a release stored."""

import json
import sqlite3
from contextlib import closing

import joblib
import polars as pl
import pytest

from maxmargin.selection.trials import Trial, as_sweeps
from maxmargin_service.training import distributed_search
from tests.service.harness import TWO_POINTS, eventually

pytestmark = pytest.mark.one_machine


def stored(service, query, *values):
    with closing(sqlite3.connect(service.home / "maxmargin.db")) as database:
        return database.execute(query, values).fetchone()


def keys(text):
    return set(text.split())


def stored_dataset(service, content):
    query = "SELECT file_key, description FROM datasets WHERE id = ?"
    file_key, description = stored(service, query, service.upload(content)["id"])
    return service.home / "store" / file_key, json.loads(description)


def test_a_table(service):
    path, description = stored_dataset(service, "size,kind\n1,a\n2,b\n")
    assert pl.read_parquet(path).to_dict(as_series=False) == {"0": ["1", "2"], "1": ["a", "b"]}
    assert description.keys() == keys(
        "format n_rows n_columns warnings header encoding delimiter columns preview decimal "
        "version quote escape missing case_sensitive row_lines decimal_mark"
    )
    assert description["columns"][0].keys() == keys(
        "name type n_missing n_distinct is_id is_prose first_odd_row unit date_order label_type"
    )


def test_a_wide_table(service):
    rows = [",".join(f"{letter}{at}" for at in range(300)) for letter in "abc"]
    path, _ = stored_dataset(service, "\n".join(rows))
    assert pl.read_parquet(path)["cells"].to_list()[:3] == ["b0", "c0", "b1"]


def test_a_matrix(service):
    path, description = stored_dataset(service, "1 1:1\n-1 2:1\n")
    state = joblib.load(path)
    assert state.keys() == keys("version x y index_base index_base_given")
    assert state["x"].keys() == keys("values columns row_starts shape")
    assert description.keys() == keys(
        "format n_rows n_columns warnings encoding has_labels index_base n_features"
    )


def test_a_job_and_its_version(service):
    settings = {"estimator": {"C": 2.0}, "validation": "none", "scale": {"divide": 2.0}}
    settings["search"] = "none"
    job_id = service.train(**TWO_POINTS, **settings).job["id"]
    query = "SELECT kind, request, input_key, progress FROM jobs WHERE id = ?"
    kind, request, input_key, progress = stored(service, query, job_id)
    assert (kind, json.loads(request), input_key) == ("train", settings, f"inputs/{job_id}.json")
    assert json.loads(progress).keys() == keys(
        "stage fraction iterations kkt_violation seconds_left"
    )

    [description] = stored(service, "SELECT description FROM versions WHERE job = ?", job_id)
    assert json.loads(description).keys() == keys(
        "estimator scale target classes n_features feature_names feature_types "
        "n_support_vectors optimality warnings settings multilabel selected_features "
        "goal threshold validation_score tags winner usual_score validation_stopped outputs gaps"
    )
    assert json.loads(description)["optimality"].keys() == keys(
        "converged stop_reason iterations primal dual relative_gap kkt_violation approximate"
    )

    query = (
        "SELECT name, queue_name, application_version, function_name "
        "FROM workflow_status JOIN operation_outputs USING (workflow_uuid) WHERE workflow_uuid = ?"
    )
    names = eventually(lambda: stored(service, query, job_id))
    assert names == ("run_job", "fits", "1", "consume.<locals>.attempt")


def test_the_parts_of_a_search():
    [sweep] = as_sweeps([{"C": 1}])
    assert sweep == {"paths": [[{"C": 1}]], "most_rows": None}
    assert (
        distributed_search._key(sweep)
        == "2f27b0b2c7a29b3eac73c787e1b987dde5e6d55bda84d6bc49e55996694d62a0"
    )
    assert Trial.__required_keys__ == keys(
        "params training validation n_rows n_scored dropped error scores"
    )
    assert Trial.__optional_keys__ == keys("max_rows n_folds timing bonus out_of_fold")

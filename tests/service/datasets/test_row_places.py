"""From a row's position, as a support vector gives it, to its place in the user's file."""

from tests.service.harness import ok

ROWS = [f"K-{at:03},{at % 7},{'ab'[at % 2]}" for at in range(60)]


def test_a_row_is_found_past_a_title_and_an_empty_line(service):
    lines = ["Visits in May", "", "key,size,kind", *ROWS[:10], "", *ROWS[10:]]
    dataset = service.upload("\n".join(lines))["id"]
    found = ok(service.get(f"/v1/datasets/{dataset}/rows?rows=12,0"))["items"]
    assert [(one["line"], one["ids"]) for one in found] == [
        (lines.index(ROWS[at]) + 1, {"key": f"K-{at:03}"}) for at in (12, 0)
    ]


def test_a_row_past_the_end_is_refused(service):
    dataset = service.upload("\n".join(["key,size,kind", *ROWS]))["id"]
    refusal = service.get(f"/v1/datasets/{dataset}/rows?rows=60")
    assert refusal.status_code == 422
    assert "has 60" in refusal.json()["detail"]

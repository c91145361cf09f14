import pytest
from sqlalchemy import make_url

from maxmargin_service.settings import Settings


@pytest.mark.parametrize(
    ("typed", "user", "password"),
    [
        ("me:p@ss@w", "me", "p@ss@w"),
        ("me:p%40ss", "me", "p@ss"),
        ("me@server:pass", "me@server", "pass"),
        ("me:a/b?c", "me", "a/b?c"),
    ],
)
def test_a_password_may_hold_an_at_sign(typed, user, password):
    url = make_url(Settings(database_url=f"postgres://{typed}@db/name?options=a@b").database)
    assert (url.username, url.password, url.host, url.database) == (user, password, "db", "name")
    assert url.query == {"options": "a@b"}

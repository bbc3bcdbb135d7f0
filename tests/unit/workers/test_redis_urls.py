"""The addresses that --redis takes. Nothing here connects."""

import pytest

from stream_app.core.errors import SetupError
from stream_app.storage.redis.server import connection_pool


@pytest.mark.parametrize(
    "url",
    [
        "redis://:4711/secret@127.0.0.1:6379/0",
        "redis://app:4711#secret@127.0.0.1:6379",
        "redis://:4711?secret@127.0.0.1:6379",
        "redis+sentinel://app:4711/secret@127.0.0.1:26379",
        "redis://127.0.0.1/one",
    ],
)
def test_a_redis_url_that_would_lead_elsewhere_is_refused_without_its_password(url):
    with pytest.raises(SetupError, match="not a Redis URL") as refusal:
        connection_pool(url)
    assert "4711" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:a%2F%40b@127.0.0.1/2",
        "redis://:a%2F@b@127.0.0.1:6379/2/",
        "redis://127.0.0.1?db=2&password=a/%40b",
        "unix://:a%2F%40b@/run/redis.sock?db=2",
        "redis+sentinel://:a%2F%40b@127.0.0.1,127.0.0.1:26380/main/2",
    ],
)
def test_a_redis_url_gives_its_password_and_database(url):
    options = connection_pool(url).connection_kwargs
    assert (options["password"], options["db"]) == ("a/@b", 2)

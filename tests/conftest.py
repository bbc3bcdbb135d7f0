from types import SimpleNamespace

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.rig import Rig

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_marked = any(item.get_closest_marker(name) for name in ("faults", "models", "js", "browsers"))
        if item.path.parent.name in ("acceptance", "browser") and not is_marked:
            item.add_marker(pytest.mark.processes)


@pytest.fixture(autouse=True, scope="session")
def one_thread_as_in_the_service():
    threadpool_limits(1)


@pytest.fixture(autouse=True, scope="session")
def users_fall_into_the_same_partitions_every_time():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stream_app.opening.secrets", SimpleNamespace(token_bytes=bytes))
        yield


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig

"""A test that has a database runs on SQLite and on PostgreSQL, unless it says otherwise."""

import pytest

from support import serving


@pytest.fixture(scope="session")
def postgresql():
    with serving.postgresql() as database:
        yield database


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request):
    """Gives an empty database's `database_url`."""
    return (lambda: None) if request.param == "sqlite" else request.getfixturevalue("postgresql")


@pytest.fixture(scope="session")
def served(new_database, tmp_path_factory):
    """Shared, so a test that changes what all tenants see must use `serve`."""
    with serving.serving(tmp_path_factory.mktemp("data"), database_url=new_database()) as served:
        yield served


@pytest.fixture
def api(served):
    """The admin of a new tenant."""
    with served.tenant() as api:
        yield api


@pytest.fixture
def serve(new_database, tmp_path):
    """Gives a context manager for a service of the test's own, which can be started again."""
    url = new_database()
    return lambda **settings: serving.serving(tmp_path / "data", database_url=url, **settings)

import pytest

from simcore.client import Client
from support.go_between import aim, go_between
from support.serving import serving


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as served:
        yield served


@pytest.fixture
def client(served, monkeypatch):
    """A new tenant's admin, at whom the environment points too."""
    aim(monkeypatch, served.url, served.tenant().key)
    with Client() as client:
        yield client


@pytest.fixture
def between(served, monkeypatch):
    """The way to a tenant whose runs never start."""
    with go_between(served.url) as between:
        aim(monkeypatch, between.url, served.tenant(max_running=0).key)
        yield between

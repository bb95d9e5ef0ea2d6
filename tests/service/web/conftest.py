"""One browser and one service for the pages' tests. `test_deployments.py` has its own services."""

import pytest

from support.browser import chromium
from support.serving import serving
from support.web_user import visiting


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), processes=2) as served:
        yield served


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def user(browser, served, api):
    with visiting(browser, served.url, api.key) as user:
        yield user


@pytest.fixture
def stalled(served):
    """The admin of a tenant whose jobs never start."""
    with served.tenant(max_running=0) as api:
        yield api


@pytest.fixture
def typist(browser, served, stalled):
    """Who works by keyboard, in that tenant."""
    with visiting(browser, served.url, stalled.key, keyboard=True) as user:
        yield user

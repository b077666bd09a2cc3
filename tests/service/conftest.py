import pytest
from serving import model_in, serving

import selcp
from selcp.server.patients import ServedModel


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    model_in(folder := tmp_path_factory.mktemp("home"), conformal={"smoothing": True})
    return folder


@pytest.fixture(scope="module")
def served(home):
    return ServedModel(selcp.load(home / "model"))


@pytest.fixture(scope="module")
def server(home):
    with serving(home / "model") as running:
        yield running

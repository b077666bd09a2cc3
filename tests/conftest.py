import compileall
import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import selcp

compileall.compile_dir(selcp.__path__[0], quiet=1)  # every job would otherwise compile it anew
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def usual_umask():
    """A command that is called in this process narrows it."""
    os.umask(0o022)

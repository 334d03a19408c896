import pytest
from plugin_driver import build_core


@pytest.fixture(scope="session")
def core(tmp_path_factory):
    return build_core(tmp_path_factory.mktemp("core"))


@pytest.fixture
def program(core):
    return core

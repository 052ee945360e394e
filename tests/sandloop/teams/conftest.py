import pytest

from sandloop import Sandbox
from tests.sandloop.runs.conftest import command, home  # noqa: F401
from tests.sandloop.runs.scripts import SMALL


@pytest.fixture(scope="session")
def box(require, tmp_path_factory):
    require("native")
    with Sandbox(work_dir=tmp_path_factory.mktemp("box"), **SMALL) as box:
        yield box

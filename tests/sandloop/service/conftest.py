import pytest

from tests.sandloop.service.serving import Model

KEY = "sk-only-the-server-has-this"


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory, require):
    """Each module has a store of its own."""
    require("native")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SANDLOOP_HOME", str(folder := tmp_path_factory.mktemp("service")))
        patch.setenv("OPENAI_API_KEY", KEY)
        yield folder


@pytest.fixture(scope="module")
def model():
    with Model(api_key=KEY) as server:
        yield server

"""One suite that every backend passes, running scripts and running a kernel."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from sandloop import Sandbox
from tests.sandloop_executor.conformance.long_blocks import run_long_blocks

# A new backend is one more name here.
ISOLATING = ["native", "docker", "kubernetes"]
ALL = [*ISOLATING, "host"]


def pytest_configure(config):
    config.addinivalue_line("markers", "isolating: not for the host backend, which has no boundary")
    config.addinivalue_line("markers", "only(mode): only for 'script' or only for 'kernel'")


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", ISOLATING if marker("isolating") else ALL, indirect=True)
    if "mode" in metafunc.fixturenames:
        metafunc.parametrize(
            "mode", marker("only").args if marker("only") else ["script", "kernel"]
        )


@pytest.fixture
def backend(request, require):
    return require(request.param)


@pytest.fixture
def options(backend, mode):
    return {"backend": backend, "kernel": mode == "kernel"}


@pytest.fixture
def new(options):
    """`new(**options)` gives a sandbox of the test's own."""
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(Sandbox(**options, **more))


@pytest.fixture(scope="module")
def _kept():
    boxes = {}
    yield boxes
    for box in boxes.values():
        box.close()


@pytest.fixture
def shared(options, _kept):
    """`shared(**options)` gives a sandbox that the tests of one file take turns with."""

    def shared(**more):
        key = repr((options, more))
        if key not in _kept:
            _kept[key] = Sandbox(**options, **more)
        _kept[key].start()
        return _kept[key]

    return shared


@pytest.fixture
def box(shared):
    """A sandbox with every default."""
    return shared()


@pytest.fixture(scope="session", autouse=True)
def _long_blocks(request, _own_state):
    """They run while the other tests do, on each backend that will be asked about."""
    askers = [item for item in request.session.items if "long_blocks" in item.fixturenames]
    backends = {item.callspec.params["backend"] for item in askers}
    with ThreadPoolExecutor(max_workers=len(ALL)) as threads:
        yield {backend: threads.submit(run_long_blocks, backend) for backend in backends}


@pytest.fixture
def long_blocks(backend, _long_blocks):
    return _long_blocks[backend].result()

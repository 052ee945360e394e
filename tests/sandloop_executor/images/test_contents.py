"""Our images as a sandbox meets them: read-only, with no network, and not as root."""

from pathlib import Path

import pytest

from sandloop_executor.images import IMAGE_NAMES, ensure_image

RECIPES = Path(__file__).parents[3] / "sandbox-images"


def shell(client, name, script):
    output = client.containers.run(
        ensure_image(client, name),
        ["bash", "-ec", script],
        user="65534",
        read_only=True,
        network_mode="none",
        tmpfs={"/tmp": ""},
        environment={"HOME": "/tmp"},
        remove=True,
    )
    return output.decode().split()


@pytest.mark.parametrize("name", IMAGE_NAMES)
def test_it_holds_exactly_the_pinned_packages(client, name):
    def canonical(pins):
        return {pin.lower().replace("_", "-") for pin in pins}

    installed = shell(client, name, "pip check >&2; pip list --format=freeze")

    assert canonical(installed) == canonical((RECIPES / f"{name}.txt").read_text().split())


@pytest.mark.parametrize("name", IMAGE_NAMES)
def test_nothing_extra_runs_when_python_starts(client, name):
    script = """
    python3 -c 'import sys; print("sitecustomize" in sys.modules)'
    python -c 'import glob, site; print(*glob.glob(site.getsitepackages()[0] + "/*.pth"))'
    """

    assert shell(client, name, script) == ["False"]


def test_the_default_packages_import_with_nothing_left_to_compile(client):
    script = """
    python -v -c 'import duckdb, ipykernel, jupyter_client, matplotlib.pyplot, openpyxl, pandas
import pyarrow, pytest, scipy.stats, seaborn, sklearn.linear_model, yfinance' 2>/tmp/log
    grep -c 'code object from .*\\.pyc' /tmp/log
    grep -c 'code object from .*\\.py$' /tmp/log || true
    """

    from_bytecode, from_source = map(int, shell(client, "default", script))

    assert from_bytecode > 1000
    assert from_source == 0

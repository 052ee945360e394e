"""The real yfinance, with the Yahoo stand-in as the host's own proxy."""

import re
from pathlib import Path

import pytest
import yfinance

from sandloop import Sandbox
from sandloop_executor.network.allowlist import AllowList, Target
from tests.rig.yahoo import HOSTS, YahooStandIn, made_up_prices

PRICES = {"META": made_up_prices(seed=1), "TSLA": made_up_prices(seed=2)}
DOWNLOAD = """
import yfinance
closes = yfinance.download(["META", "TSLA"], period="1mo", progress=False)["Close"]
print(*closes.iloc[-1].round(2))
"""


@pytest.fixture
def yahoo(monkeypatch):
    with YahooStandIn(PRICES) as yahoo:
        for name, value in yahoo.env.items():
            monkeypatch.setenv(name, value)
        yield yahoo


@pytest.mark.parametrize("kernel", [False, True], ids=["script", "kernel"])
def test_the_preset_lets_prices_through(backend, kernel, yahoo):
    with Sandbox(backend=backend, kernel=kernel, allow=["yahoo-finance"]) as box:
        result = box.run(DOWNLOAD)
    assert result.output == f"{PRICES['META'][-1].close} {PRICES['TSLA'][-1].close}\n"
    assert (result.notes, result.refused_hosts) == ([], [])
    assert {request.host for request in yahoo.requests} == set(HOSTS)


def test_without_it_one_note_names_the_host_and_the_option(backend, yahoo):
    with Sandbox(backend=backend) as box:
        result = box.run(DOWNLOAD)
    [note] = result.notes
    assert "fc.yahoo.com" in result.refused_hosts
    assert all(host in note for host in result.refused_hosts)
    assert '--allow yahoo-finance (in Python, allow=["yahoo-finance"])' in note
    assert yahoo.requests == []


def test_the_preset_holds_every_yahoo_host_that_yfinance_calls():
    source = "".join(path.read_text() for path in Path(yfinance.__file__).parent.rglob("*.py"))
    hosts = set(re.findall(r"""["'](?:https|wss)://([\w.-]+\.yahoo\.com)""", source))
    assert hosts >= set(HOSTS)
    allow = AllowList(["yahoo-finance"])
    assert {host for host in hosts if not allow.admits(Target(host, 443))} == set()


def test_threads_can_open_its_new_cache_at_the_same_moment(backend):
    """`download` has a thread for each ticker. Here the other thread is caught in mid-write."""
    code = """
import sqlite3
from yfinance.cache import _TzDBManager
database = _TzDBManager.get_database()
other = sqlite3.connect(database.database)
other.execute("BEGIN IMMEDIATE")
print(database.connect())
"""
    with Sandbox(backend=backend, allow=["yahoo-finance"]) as box:
        assert box.run(code).output == "True\n"

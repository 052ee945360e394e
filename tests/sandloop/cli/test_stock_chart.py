"""The main job: the real yfinance in a real sandbox, against the Yahoo stand-in."""

import json
from pathlib import Path

import pytest

from tests.rig.model_server import ModelServer
from tests.rig.yahoo import YahooStandIn, made_up_prices

TASK = "Plot a chart of META and TESLA stock price change."
PRICES = {"META": made_up_prices(seed=1, days=200), "TSLA": made_up_prices(seed=2, days=200)}

SCRIPT = """```python
import matplotlib.pyplot as plt
import yfinance as yf

prices = yf.download(["META", "TSLA"], period="1y", progress=False)["{column}"]
change = (prices / prices.iloc[0] - 1) * 100
for ticker in change:
    plt.plot(change.index, change[ticker], label=ticker)
    print(ticker, f"{{change[ticker].iloc[-1]:+.1f}}%")
plt.legend()
plt.savefig("chart.png")
```"""
OUTDATED, RIGHT = SCRIPT.format(column="Adj Close"), SCRIPT.format(column="Close")


@pytest.fixture
def plot(sandloop, backend):
    def plot(replies, *flags, rate_limited=False):
        with (
            ModelServer(replies) as model,
            YahooStandIn(PRICES, rate_limited=rate_limited) as yahoo,
        ):
            flags += ("--model", "m", "--base-url", model.base_url, "--backend", backend)
            done = sandloop("run", TASK, "--expect", "chart.png", "--json", *flags, env=yahoo.env)
        return done.returncode, json.loads(done.stdout), model, yahoo

    return plot


def test_the_first_script_fails_and_the_second_is_verified(plot):
    code, result, model, _ = plot([OUTDATED, RIGHT], "--allow", "yahoo-finance")
    assert (code, result["status"], result["turns"]) == (0, "verified", 2)
    assert "KeyError: 'Adj Close'" in model.requests[1]["messages"][-1]["content"]
    assert result["answer"].splitlines() == [
        f"{ticker} {(rows[-1].close / rows[0].close - 1) * 100:+.1f}%"
        for ticker, rows in PRICES.items()
    ]
    assert Path(result["work_dir"], "chart.png").read_bytes().startswith(b"\x89PNG")


def test_without_allow_the_run_fails_and_names_the_host_and_the_flag(plot):
    made_up = "```python\nimport pylab\npylab.plot([1, 2])\npylab.savefig('chart.png')\n```"
    code, result, _, yahoo = plot([RIGHT, made_up])
    assert (code, result["status"], yahoo.requests) == (1, "failed", [])
    assert "yahoo.com was refused" in result["reason"]
    assert "--allow yahoo-finance" in result["reason"]


def test_a_rate_limit_and_a_blank_chart_are_no_success(plot):
    quiet = RIGHT.replace(" / prices.iloc[0]", "").replace("change[ticker].iloc[-1]", "0")
    flags = ("--allow", "yahoo-finance", "--max-turns", "2")
    code, result, model, _ = plot([quiet], *flags, rate_limited=True)
    assert (code, result["status"]) == (1, "failed")
    assert "chart.png is a blank figure" in result["reason"]
    assert "Too Many Requests" in model.requests[1]["messages"][-1]["content"]

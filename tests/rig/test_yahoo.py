"""The stand-in is only worth having if the real yfinance takes it for Yahoo."""

import json
import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest
import requests

from tests.rig.yahoo import HOSTS, Request, YahooStandIn, made_up_prices, moved_to_today

OLD_PRICES = made_up_prices(seed=1, days=730, end=date(2023, 12, 29))


@pytest.fixture
def yahoo():
    with YahooStandIn({"META": OLD_PRICES, "TSLA": made_up_prices(seed=2)}) as stand_in:
        yield stand_in


@pytest.fixture
def run_yfinance(tmp_path):
    """In a process of its own, since yfinance keeps its cookie and its certificates for good."""

    def run(code, env):
        inherited = {
            name: value for name, value in os.environ.items() if "PROXY" not in name.upper()
        }
        return subprocess.run(
            [sys.executable, "-c", f"import yfinance as yf\n{code}"],
            env=inherited | env | {"XDG_CACHE_HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )

    return run


def get(yahoo, url, **params):
    proxy = yahoo.env["HTTPS_PROXY"]
    with requests.Session() as session:
        session.trust_env = False
        proxies = {"http": proxy, "https": proxy}
        return session.get(url, params=params, proxies=proxies, verify=yahoo.env["SSL_CERT_FILE"])


def chart(yahoo, ticker, **params):
    return get(yahoo, f"https://{HOSTS[2]}/v8/finance/chart/{ticker}", **params)


def test_yfinance_downloads_the_dates_asked_for_without_the_end(yahoo, run_yfinance):
    result = run_yfinance(
        "close = yf.download('META', start='2023-03-06', end='2023-03-15')['Close']['META']\n"
        "print(close.rename(lambda day: str(day.date())).to_json())",
        yahoo.env,
    )

    wanted = [row for row in OLD_PRICES if date(2023, 3, 6) <= row.day < date(2023, 3, 15)]
    assert json.loads(result.stdout) == {str(row.day): row.close for row in wanted}
    assert set(yahoo.requests) == {
        Request(HOSTS[0], "/"),
        Request(HOSTS[1], "/v1/test/getcrumb"),
        Request(HOSTS[2], "/v8/finance/chart/META"),
    }


def test_yfinance_defaults_find_a_month_of_old_and_of_recent_prices(yahoo, run_yfinance):
    result = run_yfinance(
        "print(yf.download(['META', 'TSLA', 'TESLA'])['Close'].count().to_json())", yahoo.env
    )

    rows = json.loads(result.stdout)
    assert rows["META"] == 23
    assert 20 <= rows["TSLA"] <= 24
    assert rows["TESLA"] == 0


def test_yfinance_recognises_the_rate_limit(yahoo, run_yfinance):
    yahoo.rate_limited = True

    assert "YFRateLimitError" in run_yfinance("yf.Ticker('META').history()", yahoo.env).stderr


@pytest.mark.parametrize(
    ("name", "rows"), [("1d", 1), ("5d", 5), ("3mo", 66), ("ytd", 260), ("1y", 262), ("max", 522)]
)
def test_a_range_counts_back_from_the_last_row(yahoo, name, rows):
    (result,) = chart(yahoo, "META", range=name).json()["chart"]["result"]

    assert result["indicators"]["quote"][0]["close"] == [row.close for row in OLD_PRICES[-rows:]]


@pytest.mark.parametrize(
    ("ticker", "params", "status"),
    [
        ("TESLA", {}, 404),
        ("META", {"period1": 1_750_000_000, "period2": 1_760_000_000}, 400),
        ("META", {"range": "soon"}, 422),
        ("META", {"interval": "1h"}, 422),
    ],
)
def test_what_it_does_not_have_is_an_error_and_never_other_rows(yahoo, ticker, params, status):
    response = chart(yahoo, ticker, **params)

    assert (response.status_code, response.json()["chart"]["result"]) == (status, None)


def test_other_hosts_are_refused(yahoo):
    with pytest.raises(requests.exceptions.ProxyError, match="403"):
        get(yahoo, "https://other.invalid/")

    assert get(yahoo, "http://plain.invalid/").status_code == 403
    assert yahoo.requests == [Request("other.invalid", None), Request("plain.invalid", None)]


def test_moved_rows_end_this_week_with_their_prices_and_weekdays():
    moved = moved_to_today(OLD_PRICES)

    assert timedelta(0) <= date.today() - moved[-1].day < timedelta(7)
    assert [(row.day.weekday(), row.close) for row in moved] == [
        (row.day.weekday(), row.close) for row in OLD_PRICES
    ]


def test_the_command_serves_a_file_until_it_is_stopped(tmp_path, run_yfinance):
    prices = tmp_path / "prices.csv"
    prices.write_text("Date,Close\n2023-01-03,10.5\n2023-01-04,11.5\n")
    command = [sys.executable, "-m", "tests.rig.yahoo", f"META={prices}", "--move-to-today"]

    with subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            note, *exports = (server.stdout.readline().strip() for _ in range(6))
            env = dict(line.removeprefix("export ").split("=") for line in exports)
            result = run_yfinance("print(list(yf.Ticker('META').history()['Close']))", env)
        finally:
            server.terminate()

    assert "false dates: the file ends on 2023-01-04" in note
    assert result.stdout.strip() == "[10.5, 11.5]"
    assert server.returncode == 0
    assert not Path(env["SSL_CERT_FILE"]).exists()

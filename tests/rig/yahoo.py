"""A stand-in for Yahoo Finance that the real yfinance can talk to.

It is an HTTP proxy on loopback that answers CONNECT for Yahoo's three hosts itself, with TLS from
a throwaway authority. It refuses every other host and never dials out.

    python -m tests.rig.yahoo META=meta.csv TSLA=tsla.csv

A range such as `1mo` counts back from the last row, so it finds rows however old they are. Dates
mean what they say: a request for last week finds nothing in last year's file, unless the rows
have been passed through `moved_to_today`.
"""

import argparse
import csv
import json
import random
import shlex
import signal
import ssl
import sys
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import date, datetime, time, timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, unquote, urlsplit
from zoneinfo import ZoneInfo

import trustme
from dateutil.relativedelta import relativedelta

HOSTS = ("fc.yahoo.com", "query1.finance.yahoo.com", "query2.finance.yahoo.com")
_CHART_PATH = "/v8/finance/chart/"
_RANGES = ["1d", "5d", "1mo", "3mo", "6mo", "1y", "2y", "5y", "10y", "ytd", "max"]
_NEW_YORK = ZoneInfo("America/New_York")


class Row(NamedTuple):
    day: date
    open: float
    high: float
    low: float
    close: float
    adjusted_close: float
    volume: int


class Request(NamedTuple):
    host: str
    path: str | None
    """None if the host was refused."""


def made_up_prices(
    *, seed: int = 0, days: int = 365, end: date | None = None, first_close: float = 100.0
) -> list[Row]:
    """A seeded random walk over the weekdays among the `days` days up to `end`, or today."""
    chance = random.Random(seed)
    last_day = end or date.today()
    rows, close = [], first_close
    for day in (last_day - timedelta(ago) for ago in reversed(range(days))):
        if day.weekday() < 5:
            opening = round(close * chance.uniform(0.99, 1.01), 2)
            high, low = max(opening, close) * 1.01, min(opening, close) * 0.99
            rows.append(Row(day, opening, high, low, close, close, chance.randrange(10**6, 10**8)))
            close = round(close * chance.lognormvariate(0.001, 0.02), 2)
    return rows


def read_prices(path: str | Path) -> list[Row]:
    """The rows of a CSV file with Yahoo's columns. Only Date and Close are required."""
    prices = ("Open", "High", "Low", "Close", "Adj Close")
    with open(path, newline="") as file:
        return sorted(
            Row(
                date.fromisoformat(line["Date"][:10]),
                *(float(line.get(column, line["Close"])) for column in prices),
                int(float(line.get("Volume", 0))),
            )
            for line in csv.DictReader(file)
        )


def moved_to_today(rows: Sequence[Row]) -> list[Row]:
    """The same prices under false dates: whole weeks later, so that they end in the past week."""
    shift = timedelta(weeks=(date.today() - rows[-1].day).days // 7)
    return [row._replace(day=row.day + shift) for row in rows]


class YahooStandIn:
    """Serves daily `prices` by ticker while it is entered. `env` points a client at it."""

    def __init__(
        self, prices: Mapping[str, Iterable[Row] | str | Path], *, rate_limited: bool = False
    ) -> None:
        self.prices = {
            ticker.upper(): read_prices(rows) if isinstance(rows, str | Path) else sorted(rows)
            for ticker, rows in prices.items()
        }
        self.rate_limited = rate_limited
        """While true, every request is answered with 429."""
        self.requests: list[Request] = []
        self.env: dict[str, str] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            authority = trustme.CA()
            bundle = Path(stack.enter_context(tempfile.TemporaryDirectory()), "ca.pem")
            authority.cert_pem.write_to_path(bundle)
            server = stack.enter_context(_Server(self, authority))
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            self._running = stack.pop_all()
        proxy = f"http://127.0.0.1:{server.server_port}"
        self.env = {
            **dict.fromkeys(("HTTPS_PROXY", "https_proxy"), proxy),
            **dict.fromkeys(("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"), str(bundle)),
        }
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()


class _Server(ThreadingHTTPServer):
    def __init__(self, yahoo: YahooStandIn, authority: trustme.CA) -> None:
        super().__init__(("127.0.0.1", 0), _Proxy)
        self.yahoo = yahoo
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(*HOSTS).configure_cert(self.tls)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def log_message(self, format: str, *args: object) -> None:
        """Requests are recorded, not printed."""


class _Proxy(_Handler):
    def do_CONNECT(self) -> None:
        host, _, port = self.path.rpartition(":")
        if host not in HOSTS or port != "443":
            return self._refuse(host)
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        # A client may hang up at any point, for one because it does not trust the certificate.
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, True) as tunnel:
            _Yahoo(tunnel, self.client_address, self.server)
        return None

    def do_GET(self) -> None:
        self._refuse(urlsplit(self.path).hostname or "")

    def _refuse(self, host: str) -> None:
        self.server.yahoo.requests.append(Request(host, None))
        self.send_error(HTTPStatus.FORBIDDEN, "The Yahoo stand-in serves no such host")


class _Yahoo(_Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        yahoo, host, url = self.server.yahoo, self.headers["Host"], urlsplit(self.path)
        yahoo.requests.append(Request(host, url.path))
        if yahoo.rate_limited:
            self._reply(HTTPStatus.TOO_MANY_REQUESTS, "Too Many Requests")
        elif host == "fc.yahoo.com":
            cookie = "A3=stand-in; Max-Age=86400; Domain=.yahoo.com; Path=/; Secure"
            self._reply(HTTPStatus.NOT_FOUND, "Not Found", {"Set-Cookie": cookie})
        elif url.path == "/v1/test/getcrumb":
            self._reply(HTTPStatus.OK, "stand-in-crumb")
        elif url.path.startswith(_CHART_PATH):
            self._reply_with_chart(unquote(url.path.removeprefix(_CHART_PATH)).upper(), url.query)
        else:
            self._reply(HTTPStatus.NOT_FOUND, "Not Found")

    def _reply_with_chart(self, ticker: str, query: str) -> None:
        status, result, error = HTTPStatus.OK, None, None
        try:
            result = [_chart(ticker, self.server.yahoo.prices.get(ticker), dict(parse_qsl(query)))]
        except _ChartError as refusal:
            status, description = refusal.args
            error = {"code": status.phrase, "description": description}
        body = json.dumps({"chart": {"result": result, "error": error}})
        self._reply(status, body, {"Content-Type": "application/json"})

    def _reply(self, status: int, body: str, headers: Mapping[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body.encode())), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


class _ChartError(Exception):
    """Its arguments are a status and a description."""


def _chart(ticker: str, history: list[Row] | None, query: dict[str, str]) -> dict[str, Any]:
    if not history:
        raise _ChartError(HTTPStatus.NOT_FOUND, "No data found, symbol may be delisted")
    if query.get("interval", "1d") != "1d":
        raise _ChartError(HTTPStatus.UNPROCESSABLE_ENTITY, "The stand-in has only daily prices")
    if "period1" in query:
        rows = _between(history, int(query["period1"]), int(query.get("period2", sys.maxsize)))
    else:
        rows = _in_range(history, query.get("range", "1mo"))
    quote = ("open", "high", "low", "close", "volume")
    return {
        "meta": _meta(ticker, history) | {"range": query.get("range", "")},
        "timestamp": [int(_opening(row.day).timestamp()) for row in rows],
        "indicators": {
            "quote": [{name: [getattr(row, name) for row in rows] for name in quote}],
            "adjclose": [{"adjclose": [row.adjusted_close for row in rows]}],
        },
    }


def _between(history: list[Row], start: int, end: int) -> list[Row]:
    if rows := [row for row in history if start <= _opening(row.day).timestamp() < end]:
        return rows
    raise _ChartError(
        HTTPStatus.BAD_REQUEST, f"Data doesn't exist for startDate = {start}, endDate = {end}"
    )


def _in_range(history: list[Row], name: str) -> list[Row]:
    unit, last_day = name.lstrip("0123456789"), history[-1].day
    match unit, int(name.removesuffix(unit) or 0):
        case "max", 0:
            return history
        case "ytd", 0:
            return [row for row in history if row.day.year == last_day.year]
        case "d", count if count:
            return history[-count:]
        case "mo" | "y", count if count:
            since = last_day - relativedelta(months=count * 12 if unit == "y" else count)
            return [row for row in history if row.day >= since]
    raise _ChartError(HTTPStatus.UNPROCESSABLE_ENTITY, f"Invalid input - range={name}")


def _meta(ticker: str, history: list[Row]) -> dict[str, Any]:
    opening = _opening(history[-1].day)
    offset = int((opening.utcoffset() or timedelta()).total_seconds())
    zone = {"timezone": opening.tzname(), "gmtoffset": offset}

    def after_opening(hours: float) -> int:
        return int(opening.timestamp() + hours * 3600)

    periods = {"pre": (-5.5, 0), "regular": (0, 6.5), "post": (6.5, 10.5)}
    return zone | {
        "symbol": ticker,
        "currency": "USD",
        "exchangeName": "NMS",
        "instrumentType": "EQUITY",
        "exchangeTimezoneName": _NEW_YORK.key,
        "firstTradeDate": int(_opening(history[0].day).timestamp()),
        "regularMarketTime": after_opening(6.5),
        "regularMarketPrice": history[-1].close,
        "priceHint": 2,
        "currentTradingPeriod": {
            name: zone | {"start": after_opening(start), "end": after_opening(end)}
            for name, (start, end) in periods.items()
        },
        "dataGranularity": "1d",
        "validRanges": _RANGES,
    }


def _opening(day: date) -> datetime:
    return datetime.combine(day, time(9, 30), _NEW_YORK)


def main() -> None:
    parser = argparse.ArgumentParser(description="Serves prices as Yahoo does, until stopped.")
    parser.add_argument("files", nargs="+", metavar="TICKER=FILE.csv")
    parser.add_argument("--rate-limited", action="store_true", help="answer everything with 429")
    parser.add_argument(
        "--move-to-today", action="store_true", help="serve old rows under recent, false dates"
    )
    options = parser.parse_args()

    prices = {}
    for ticker, _, path in (argument.partition("=") for argument in options.files):
        try:
            rows = read_prices(path)
            prices[ticker] = served = moved_to_today(rows) if options.move_to_today else rows
            note = "" if served == rows else f" (false dates: the file ends on {rows[-1].day})"
            print(f"# {ticker}: {served[0].day} to {served[-1].day}{note}")
        except (OSError, LookupError, ValueError) as error:
            parser.error(f"{ticker} needs a CSV file with Date and Close columns: {error}")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        YahooStandIn(prices, rate_limited=options.rate_limited) as yahoo,
    ):
        for name, value in yahoo.env.items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()

"""The results, as Markdown."""

import math
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median

import psutil
from docker import DockerClient

from bench.contestants import Contestant
from bench.rows import Row

Results = Mapping[str, Mapping[Contestant, list[float]]]
"""Seconds, by work and contestant. A contestant that failed is absent."""


def summary(rows: Sequence[Row], results: Results) -> str:
    """Sandloop against the peer with the lowest median, row by row."""
    times = ("p50 ms", "p99 ms", "n")
    header = ("Work", *times, "Best peer", *times, "Ratio", "Target", "Met")
    return _table(header, ([row.title, *_comparison(row, results[row.work])] for row in rows))


def details(rows: Sequence[Row], results: Results) -> str:
    """Every peer's times."""
    return _table(
        ("Work", "Peer", "p50 ms", "p99 ms", "n"),
        (
            [row.title, peer.label, *_times(results[row.work].get(peer))]
            for row in rows
            for peer in row.peers
        ),
    )


def machine(client: DockerClient, image: str) -> str:
    engine = client.info()
    return (
        f"{_processor()}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB; "
        f"{platform.system()} {platform.release()}; Python {platform.python_version()}; "
        f"Docker {engine['ServerVersion']} on {engine['Driver']}; image {image}."
    )


def _comparison(row: Row, samples: Mapping[Contestant, list[float]]) -> list[str]:
    ours = samples.get(row.ours)
    peers = [peer for peer in row.peers if peer in samples]
    target = f"{row.target:g}x" if row.target else ""
    if not peers:
        return [*_times(ours), "none", "", "", "", "", target, ""]
    best = min(peers, key=lambda peer: median(samples[peer]))
    times = [*_times(ours), best.label, *_times(samples[best])]
    if not ours:
        return [*times, "", target, "no"]
    ratio = median(samples[best]) / median(ours)
    met = "" if not row.target else "yes" if ratio >= row.target else "no"
    return [*times, f"{ratio:.1f}x", target, met]


def _times(samples: list[float] | None) -> list[str]:
    if not samples:
        return ["failed", "", ""]
    # By nearest rank, so with fewer than 100 samples it is the slowest.
    p99 = sorted(samples)[math.ceil(0.99 * len(samples)) - 1]
    return [f"{median(samples) * 1000:,.1f}", f"{p99 * 1000:,.1f}", str(len(samples))]


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())

"""The comparisons, and the ratio that Sandloop must reach in each."""

from dataclasses import dataclass

from bench import contestants as c
from bench.contestants import Contestant


@dataclass(frozen=True)
class Row:
    group: str
    title: str
    work: str
    """A key of `works.WORKS`."""
    ours: Contestant
    peers: tuple[Contestant, ...]
    target: float | None


ROWS = (
    Row("blocks", "Script block: `print`", "print", c.SANDLOOP, c.SCRIPT_PEERS, 15),
    Row("blocks", "Script block: pandas group-by", "group-by", c.SANDLOOP, c.SCRIPT_PEERS, 15),
    Row("blocks", "Script block: pandas plot to PNG", "plot", c.SANDLOOP, c.SCRIPT_PEERS, 5),
    Row("cell", "Kernel cell: `print`", "cell", c.SANDLOOP_KERNEL, c.KERNEL_PEERS, 8),
    Row("docker", "New Docker sandbox to first result", "start", c.SANDLOOP, c.SCRIPT_PEERS, 1.4),
    Row("native", "The same, native", "start", c.SANDLOOP_NATIVE, c.SCRIPT_PEERS, 4),
    Row("pool", "From a pool, against no pool", "start", c.SANDLOOP_POOL, c.SCRIPT_PEERS, 30),
    Row("pool", "From a pool, against a pool", "start", c.SANDLOOP_POOL, c.POOL_PEERS, None),
    Row("kernel", "New kernel to first result", "kernel", c.SANDLOOP_KERNEL, c.KERNEL_PEERS, 2.5),
    Row("close", "Closing a sandbox", "close", c.SANDLOOP, c.SCRIPT_PEERS, 50),
    Row(
        "import", "Import `Sandbox`", "import", c.SANDLOOP_SANDBOX_IMPORT, c.SANDBOX_IMPORT_PEERS, 4
    ),
    Row(
        "import",
        "Import `AssistantAgent`",
        "import",
        c.SANDLOOP_AGENT_IMPORT,
        c.AGENT_IMPORT_PEERS,
        4,
    ),
)

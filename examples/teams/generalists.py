"""MagenticOne on a question that needs a page, a file and a computation."""

import asyncio
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from sandloop import Console, MagenticOne
from sandloop.models import choose_model, open_model

PRICES = "<title>Mill</title><h1>Prices</h1><p>Rye flour costs 17.35 a sack.</p>"
ORDER = "Our order for March: 284 sacks of rye flour."


async def main(site, work_dir):
    (work_dir / "order.txt").write_text(ORDER)
    task = f"What will the order in order.txt cost, at the price on http://{site}/ ?"
    async with (
        open_model(choose_model()) as client,
        MagenticOne(client, work_dir=work_dir, allow=[site], max_turns=8) as team,
    ):
        await Console(team.run_stream(task=task))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as pages, tempfile.TemporaryDirectory() as work:
        Path(pages, "index.html").write_text(PRICES)
        handler = partial(SimpleHTTPRequestHandler, directory=pages)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            asyncio.run(main(f"127.0.0.1:{server.server_port}", Path(work)))
            server.shutdown()

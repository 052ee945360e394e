"""What an agent adds to a model's own time, for one `generate_reply`, beside AutoGen Classic."""

import argparse
import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median

from bench.environments import python_for
from bench.model_turn_worker import ANSWER

_HISTORIES = (10, 200)
_CONTESTANTS = {
    "bare request": ("sandloop", "bare"),
    "AutoGen Classic": ("autogen-classic", "autogen"),
    "Sandloop": ("sandloop", "sandloop"),
    "AutoGen Classic, streamed": ("autogen-classic", "autogen:stream"),
    "Sandloop, streamed": ("sandloop", "sandloop:stream"),
}
_ABOUT = {"id": "x", "created": 0, "model": "gpt-4o"}
_USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


def _whole() -> bytes:
    message = {"role": "assistant", "content": ANSWER}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    completion = _ABOUT | {"object": "chat.completion", "choices": choices, "usage": _USAGE}
    body = json.dumps(completion)
    return f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def _streamed() -> bytes:
    """An event and an HTTP chunk for each word."""
    words = [{"role": "assistant", "content": f"{word} "} for word in ANSWER.split()]
    choices = [[{"index": 0, "delta": it, "finish_reason": None}] for it in words]
    choices.append([{"index": 0, "delta": {}, "finish_reason": "stop"}])
    about = _ABOUT | {"object": "chat.completion.chunk"}
    events = [
        *(about | {"choices": it} for it in choices),
        about | {"choices": [], "usage": _USAGE},
    ]
    lines = [f"data: {it}\n\n" for it in [*map(json.dumps, events), "[DONE]"]]
    chunks = "".join(f"{len(line):x}\r\n{line}\r\n" for line in [*lines, ""])
    return f"Content-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}".encode()


class _Model(BaseHTTPRequestHandler):
    """Answers at once and keeps the connection, as a real server does."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    whole, streamed = _whole(), _streamed()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.streamed if request.get("stream") else self.whole
        self.wfile.write(b"HTTP/1.1 200 OK\r\n" + answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="of 10 turns each")
    rounds = parser.parse_args().rounds
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with ExitStack() as stack:
        workers = {
            label: stack.enter_context(_worker(project, kind, server.server_port))
            for label, (project, kind) in _CONTESTANTS.items()
        }
        for history in _HISTORIES:
            _report(history, _contest(workers, history, rounds))


def _worker(project: str, kind: str, port: int) -> "subprocess.Popen[str]":
    command = [python_for(project), "-P", "-m", "bench.model_turn_worker", kind, str(port)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _contest(workers: dict, history: int, rounds: int) -> dict[str, list[float]]:
    """One works at a time, in an order that rotates. The first round is a warm-up."""
    samples: dict[str, list[float]] = {label: [] for label in workers}
    labels = list(workers)
    for turn in range(rounds + 1):
        first = turn % len(labels)
        for label in labels[first:] + labels[:first]:
            print(history, file=workers[label].stdin, flush=True)
            taken = workers[label].stdout.readline() or sys.exit(f"{label} failed.")
            samples[label] += json.loads(taken) if turn else []
    return samples


def _report(history: int, samples: dict[str, list[float]]) -> None:
    bare = median(samples.pop("bare request"))
    print(f"{history} messages; a bare request takes {bare * 1000:.2f} ms. Added to that:")
    for label, taken in samples.items():
        theirs = median(samples[label.replace("Sandloop", "AutoGen Classic")]) - bare
        ours = median(taken) - bare
        print(f"  {label:26} {ours * 1000:6.2f} ms  {ours / theirs:4.0%}  (n={len(taken)})")


if __name__ == "__main__":
    main()

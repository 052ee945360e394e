"""One contestant doing one piece of work, in its own environment: a line in, a sample out."""

import os
import sys
from contextlib import closing

from bench.works import WORKS


def main(work: str, entry: str, image: str) -> None:
    # Whatever a contestant prints must not be taken for a sample.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with closing(WORKS[work].take_samples(entry, image)) as samples:
        for _ in sys.stdin:
            print(next(samples), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The program that runs inside a sandbox.

The host sends it over stdin, so it must run on Python 3.9 with the standard library alone, and
every import here is paid for at each start. The host shares `wire` and `tree` with it.

    supervisor          owns the stream, keeps the time, ends what a block leaves behind
      bare fork server    -> a spare, waiting to become the next block or the kernel
      warm fork server    -> a spare with numpy, pandas and matplotlib loaded
"""

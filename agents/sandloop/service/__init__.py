"""`sandloop serve`: sandboxes and runs over HTTP, and Studio.

server, core            the process, and the parts that it holds
config, ceiling, quota  what the operator set, how far a request may go, and how many at a time
executions, sandboxes   blocks in one-use sandboxes, and in those that last
runs, flight, feed      stored runs, one that is going on, and its events for any number of readers
schemas, refusals       what goes in and out
api/                    all that knows of HTTP
studio/                 the browser's side, served as it is
"""

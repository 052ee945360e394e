"""The sandbox has no network. Its connections arrive on the stream, and are judged here."""

INDEX_HOST = "packages.sandloop.invalid"
"""The name under which the proxy itself answers, as the sandbox's package index."""

"""The sandbox has no network. Its connections arrive on the stream, and are judged here.

tunnels, connection     the connections, as channels of the stream
proxy, http             what is said on each of them
allowlist, route        whether a request may go out, and where to
upstream                the connection that it goes out on
gate                    the same rules, for the host's own browser and downloads
index, wheels, pip      packages, which the host fetches itself
"""

INDEX_HOST = "packages.sandloop.invalid"
"""The name under which the proxy itself answers, as the sandbox's package index."""

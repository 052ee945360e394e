"""This machine's engine as a remote one: a loopback port, with or without TLS, that can be cut."""

import asyncio
import ssl
from contextlib import suppress

import trustme

from sandloop_executor.bridge import block_on


class Forwarder:
    def __init__(self, engine_socket, certificates=None):
        self.rewrite = lambda request: request
        """Changes each piece on its way to the engine."""
        self._engine_socket = engine_socket
        self._writers = set()
        tls = certificates and _mutual_tls(certificates)
        self._server = block_on(asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls))
        self.address = f"tcp://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def cut(self):
        async def cut():
            self._server.close()
            for writer in self._writers:
                writer.transport.abort()

        block_on(cut())

    async def _serve(self, from_client, to_client):
        from_engine, to_engine = await asyncio.open_unix_connection(self._engine_socket)
        self._writers |= {to_client, to_engine}
        await asyncio.gather(
            _copy(from_client, to_engine, lambda request: self.rewrite(request)),
            _copy(from_engine, to_client, bytes),
        )


async def _copy(reader, writer, change):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(change(data))
            await writer.drain()
    writer.close()


def _mutual_tls(folder):
    """The server's context. The client's files go in `folder`, named as Docker wants them."""
    authority = trustme.CA()
    client = authority.issue_cert("client.test")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    client.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    client.private_key_pem.write_to_path(folder / "key.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    return context

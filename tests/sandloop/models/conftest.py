import os
import socket

import pytest


@pytest.fixture(autouse=True)
def no_ambient_model(monkeypatch):
    """The developer's own keys and models must neither affect a test nor be spent by one."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "OAI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]

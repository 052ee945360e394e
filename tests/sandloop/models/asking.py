import asyncio

from sandloop import FunctionTool, OpenAIChatCompletionClient

HELLO = [{"role": "user", "content": "Hello."}]
KEY = "sk-very-secret-0123456789"


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


ADD = FunctionTool(add)


def client_of(server, **options):
    return OpenAIChatCompletionClient("m", base_url=server.base_url, **options)


def ask(client, messages=HELLO, **options):
    return asyncio.run(client.create(messages, **options))

"""The variables that configure a model. A guard must read one just as its user does."""

import os


def variable(name: str) -> str:
    """Without the carriage return that a .env file from Windows leaves on it."""
    return os.environ.get(name, "").strip()

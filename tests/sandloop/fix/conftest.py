import subprocess

import pytest

PROJECT = {
    ".gitignore": "build/\n",
    "src/shop/__init__.py": "from .prices import total\n",
    "src/shop/prices.py": (
        "from .tax import with_tax\n\n\n"
        "def total(prices):\n    return with_tax(sum(prices))\n\n\n"
        "def unrelated():\n    return 1\n"
    ),
    "src/shop/tax.py": "RATE = 2\n\n\ndef with_tax(amount):\n    return amount + RATE\n",
    "tests/test_prices.py": (
        "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 6\n"
    ),
}


class Repository:
    def __init__(self, path):
        self.path = path

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content.encode(errors="surrogateescape"))

    def read(self, name):
        return (self.path / name).read_bytes().decode(errors="surrogateescape")

    def git(self, *arguments, stdin=""):
        command = ["git", "-c", "user.name=n", "-c", "user.email=n@example.org", *arguments]
        given = stdin.encode(errors="surrogateescape")
        return subprocess.check_output(command, cwd=self.path, input=given).decode()


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.write(PROJECT)
    repository.git("init", "--quiet")
    repository.git("add", ".")
    repository.git("commit", "--quiet", "-m", "Start")
    return repository

import pytest


@pytest.fixture
def typed(monkeypatch):
    """`typed("a", "b")` has the user type those lines, and then close the input."""
    prompts = []

    def typed(*lines):
        left = list(lines)

        def read(prompt=""):
            prompts.append(prompt)
            if not left:
                raise EOFError
            return left.pop(0)

        monkeypatch.setattr("builtins.input", read)
        return prompts

    return typed


@pytest.fixture
def native(require, tmp_path):
    return {"backend": require("native"), "work_dir": tmp_path}

"""Functions whose source is copied into a notebook or a script that calls them.

Each stands alone, imports included, so that the model's code may use any name but its own.
"""


def fetch_input(name: str, origin: str) -> None:
    """Copy an input into the current folder, unless it is there already."""
    import shutil
    from pathlib import Path

    source, target = Path(origin), Path(name).resolve()
    if target.exists():
        return
    if source.is_dir():
        # The current folder may lie inside the one that is copied.
        shutil.copytree(source, target, ignore=lambda it, _: [name] * target.parent.samefile(it))
    elif source.exists():
        shutil.copy(source, target)
    else:
        print(f"The input {name} is neither here nor at {origin}.")


def run_block(code: str, language: str, save_as: str = "", may_fail: bool = False) -> None:
    """Run code in a process of its own, as the sandbox did."""
    import subprocess
    import sys
    from pathlib import Path

    runner = {"python": sys.executable, "sh": "bash", "javascript": "node"}[language]
    file = Path(save_as or ("_block.js" if language == "javascript" else "_block.py"))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(code, "utf-8")
    done = subprocess.run([runner, f"./{file}"], input=b"", capture_output=True)
    if not save_as:
        file.unlink(missing_ok=True)
    print(done.stdout.decode(errors="replace"), end="")
    print(done.stderr.decode(errors="replace"), end="", file=sys.stderr)
    if not may_fail:
        done.check_returncode()


def attempt(code: str) -> None:
    """Run a cell that failed, for the variables and files that it left behind."""
    try:
        exec(code, globals())
    except (Exception, SystemExit) as error:
        print(f"This attempt fails, as it did in the run: {error!r}")

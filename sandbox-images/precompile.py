"""Readies an image's Python for a read-only root, where nothing can be compiled later."""

import compileall
import sys
import sysconfig
from pathlib import Path
from py_compile import PycInvalidationMode


def precompile(folder: Path) -> None:
    # Unchecked, since copying between stages rounds some timestamps and so makes bytecode stale.
    # Some packages ship files that are not valid Python on purpose, so failures are not fatal.
    compileall.compile_dir(
        folder, force=True, quiet=2, workers=0, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH
    )


if __name__ == "__main__":
    if sys.argv[1] == "packages":
        print("Compiling bytecode", flush=True)
        precompile(Path(sysconfig.get_path("purelib")))
    else:
        standard_library = Path(sysconfig.get_path("stdlib"))
        # Debian's only looks for a crash reporter, at every start of the interpreter.
        (standard_library / "sitecustomize.py").unlink(missing_ok=True)
        precompile(standard_library)

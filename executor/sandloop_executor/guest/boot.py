"""The argument of `python -c`: it reads the rest of the guest from stdin and starts it."""

import marshal
import os
import select
import sys


def read(size: int) -> bytes:
    data = b""
    while len(data) < size:
        # An engine may never close the stdin of a container whose owner died while it was starting.
        if not select.select([0], [], [], 60)[0]:
            sys.exit()
        data += os.read(0, size - len(data)) or sys.exit()
    return data


def boot() -> None:
    if sys.hexversion < 0x03090000:
        sys.exit("its Python is " + sys.version.split()[0])
    # Nothing in the work directory may stand in for a module that the guest imports.
    sys.path[:] = filter(None, sys.path)
    parcel = marshal.loads(read(int.from_bytes(read(4), "big")))
    if "env" in parcel:
        # Variables such as PYTHONPATH and TZ only count when an interpreter starts.
        os.chdir(os.environ["SANDLOOP_WORK_DIR"])
        os.execve(sys.executable, [sys.executable, *parcel["argv"]], os.environ | parcel["env"])

    from importlib.machinery import ModuleSpec

    class Importer:
        def find_spec(self, name: str, *_: object) -> object:
            if name in parcel["modules"]:
                return ModuleSpec(name, self, is_package="." not in name)  # type: ignore[arg-type]
            return None

        def create_module(self, spec: object) -> None:
            return None

        def get_source(self, name: str) -> str:
            return str(parcel["modules"][name][0])

        def exec_module(self, module: object) -> None:
            source, compiled = parcel["modules"][vars(module)["__name__"]]
            same_python = parcel["python"] == sys.hexversion >> 16
            exec(marshal.loads(compiled) if same_python else source, vars(module))

    sys.meta_path.append(Importer())  # type: ignore[arg-type]
    __import__("sandloop_guest.supervisor").supervisor.main()


if __name__ == "__main__":
    boot()

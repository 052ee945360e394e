"""Imports every host module, and sends a folder, with what Windows lacks hidden from our code.

Libraries still see the real thing, since they choose by `sys.platform`. Prints what fails.
"""

import builtins
import importlib
import sys
import types
from pathlib import Path

ROOT = Path(__file__).parents[2]
RUN_ELSEWHERE = ("guest", "inside", "witness", "probes", "__main__")
"""These are covered only as far as the host imports them."""
MODULES = "fcntl grp pty pwd readline resource syslog termios tty"
NAMES = {
    "os": """
        O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_PATH WNOHANG chown confstr fchmod fork
        getegid geteuid getgid getpgid getuid killpg mkfifo pread register_at_fork
        sched_getaffinity setsid statvfs sysconf uname wait
    """,
    "select": "epoll poll",
    "signal": """
        SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGUSR1 SIGUSR2 SIGWINCH
        alarm pthread_kill pthread_sigmask setitimer
    """,
    "socket": "AF_UNIX SCM_RIGHTS recv_fds send_fds",
}
real_import = builtins.__import__


def windows_import(name, globals=None, locals=None, fromlist=(), level=0):
    module = real_import(name, globals, locals, fromlist, level)
    if level or not (globals or {}).get("__name__", "").startswith("sandloop"):
        return module
    if name in MODULES.split():
        raise ModuleNotFoundError(f"No module named {name!r}")
    if name not in NAMES:
        return module
    kept = {key: value for key, value in vars(module).items() if key not in NAMES[name].split()}
    return types.SimpleNamespace(**kept | {"supports_fd": set(), "supports_dir_fd": set()})


builtins.__import__ = windows_import
for source in (ROOT / "executor", ROOT / "agents"):
    for path in sorted(source.rglob("*.py")):
        parts = path.relative_to(source).with_suffix("").parts
        if set(parts).isdisjoint(RUN_ELSEWHERE):
            try:
                importlib.import_module(".".join(parts).removesuffix(".__init__"))
            except Exception as error:
                print(f"{path}: {error!r}")

work_dir = sys.modules["sandloop_executor.workdir"].WorkDir(Path(sys.argv[1]), quota=100)
work_dir.put("folder/file", b"content")
assert b"content" in b"".join(work_dir.frames(work_dir.changes(), {}))
assert not work_dir.changes()

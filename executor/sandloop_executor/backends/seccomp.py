"""The system call filters of the native backend and of pods, as classic BPF programs.

Each takes away what ordinary programs never use and kernel exploits often do: new namespaces,
mounts, tracing, key rings, BPF, io_uring, and all socket families but a few.
"""

import platform
import struct
from collections.abc import Mapping
from functools import cache

from ..errors import SandboxError

_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_Call = tuple[int, int]
"""A system call's number on x86-64 and on ARM64."""

_DENIED = {
    "ptrace": (101, 117),
    "syslog": (103, 116),
    "pivot_root": (155, 41),
    "chroot": (161, 51),
    "acct": (163, 89),
    "mount": (165, 40),
    "umount2": (166, 39),
    "swapon": (167, 224),
    "reboot": (169, 142),
    "init_module": (175, 105),
    "delete_module": (176, 106),
    "quotactl": (179, 60),
    "kexec_load": (246, 104),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "unshare": (272, 97),
    "perf_event_open": (298, 241),
    "fanotify_init": (300, 262),
    "open_by_handle_at": (304, 265),
    "setns": (308, 268),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "finit_module": (313, 273),
    "kexec_file_load": (320, 294),
    "bpf": (321, 280),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "open_tree": (428, 428),
    "move_mount": (429, 429),
    "fsopen": (430, 430),
    "fsmount": (432, 432),
    "fspick": (433, 433),
    "pidfd_getfd": (438, 438),
    "mount_setattr": (442, 442),
}
# Ways round a watchdog: memory that belongs to no process, and leaving the CPUs that were given.
_DENIED_UNDER_WATCHDOG = {
    "shmget": (29, 194),
    "msgget": (68, 186),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "sched_setaffinity": (203, 122),
}
_DENIED_TO_DOORMAN = {
    "connect": (42, 203),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "bind": (49, 200),
    "listen": (50, 201),
    "execve": (59, 221),
    "sendmmsg": (307, 269),
    "execveat": (322, 281),
}
_CLONE, _CLONE3, _SOCKET = (56, 220), (435, 435), (41, 198)
_SOCKET_PAIR, _SECCOMP = (53, 199), (317, 277)

_NEW_NAMESPACES = 0x7E020000
_NEW_LISTENER = 8
_X32_CALLS = 0x40000000
_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
# Linux's error numbers, whatever this machine is.
_DENY, _NO_SUCH_CALL, _NO_SUCH_FAMILY = _FAIL | 1, _FAIL | 38, _FAIL | 97


def check_machine() -> None:
    if platform.machine() not in _ARCHITECTURES:
        raise SandboxError(
            f"The native backend runs on x86-64 and ARM64, not {platform.machine()}. Use Docker."
        )


@cache
def program(under_watchdog: bool) -> bytes:
    denied = _DENIED | (_DENIED_UNDER_WATCHDOG if under_watchdog else {})
    sockets = _by_family(dict.fromkeys((_UNIX, _INET, _INET6, _NETLINK), _ALLOW))
    return _program(platform.machine(), denied, {_SOCKET: sockets})


@cache
def pod_programs() -> dict[str, dict[str, str]]:
    """In hex, for each kind of node. `kubernetes/inside.py` says what they are for."""

    def built(machine: str, denied: Mapping[str, _Call], internet: int) -> str:
        # Told that IPv6 is missing, programs use IPv4.
        families = {_INET: internet, _INET6: _NO_SUCH_FAMILY}
        # Whoever listens to a newer filter could let through what this one would have asked about.
        listening = _when(_IF_ANY_BIT, _NEW_LISTENER, _step(_RETURN, _DENY))
        rules = {
            _SOCKET: _by_family({_UNIX: _ALLOW, _NETLINK: _ALLOW} | families),
            _SOCKET_PAIR: _by_family({_UNIX: _ALLOW}),
            _SECCOMP: _step(_LOAD, _SECOND_ARGUMENT) + listening + _step(_RETURN, _ALLOW),
        }
        return _program(machine, denied, rules).hex()

    return {
        machine: {
            "asking": built(machine, _DENIED, _ASK),
            "closed": built(machine, _DENIED, _DENY),
            "doorman": built(machine, _DENIED | _DENIED_TO_DOORMAN, _ALLOW),
        }
        for machine in _ARCHITECTURES
    }


def _program(machine: str, denied: Mapping[str, _Call], rules: Mapping[_Call, bytes]) -> bytes:
    architecture, column = _ARCHITECTURES[machine]
    allow, deny = _step(_RETURN, _ALLOW), _step(_RETURN, _DENY)
    # clone3 keeps its flags where a filter cannot see them. Told it is missing, libc uses clone.
    missing = _step(_RETURN, _NO_SUCH_CALL)
    clone = _step(_LOAD, _FIRST_ARGUMENT) + _when(_IF_ANY_BIT, _NEW_NAMESPACES, deny) + allow
    rules = {**dict.fromkeys(denied.values(), deny), _CLONE3: missing, _CLONE: clone, **rules}
    return b"".join(
        [
            _step(_LOAD, _ARCHITECTURE),
            _step(_IF_EQUAL, architecture, skip_if_true=1) + missing,
            _step(_LOAD, _NUMBER),
            _when(_IF_AT_LEAST, _X32_CALLS, missing),
            *(_when(_IF_EQUAL, call[column], rule) for call, rule in rules.items()),
            allow,
        ]
    )


def _by_family(answers: Mapping[int, int]) -> bytes:
    known = (_when(_IF_EQUAL, family, _step(_RETURN, it)) for family, it in answers.items())
    return _step(_LOAD, _FIRST_ARGUMENT) + b"".join(known) + _step(_RETURN, _DENY)


def _when(test: int, value: int, then: bytes) -> bytes:
    return _step(test, value, skip_if_false=len(then) // 8) + then


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)

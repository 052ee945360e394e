"""The native backend's system call filter, as a classic BPF program.

It takes away what ordinary programs never use and kernel exploits often do: new namespaces, mounts,
tracing, key rings, BPF, io_uring, and all socket families but four.
"""

import errno
import platform
import struct
from functools import cache

from ..errors import SandboxError

_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

# Each call's number on x86-64 and on ARM64.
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
_CLONE, _CLONE3, _SOCKET = (56, 220), (435, 435), (41, 198)

_NEW_NAMESPACES = 0x7E020000
_X32_CALLS = 0x40000000
_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def check_machine() -> None:
    if platform.machine() not in _ARCHITECTURES:
        raise SandboxError(
            f"The native backend runs on x86-64 and ARM64, not {platform.machine()}. Use Docker."
        )


@cache
def program(under_watchdog: bool) -> bytes:
    architecture, column = _ARCHITECTURES[platform.machine()]
    denied = _DENIED | (_DENIED_UNDER_WATCHDOG if under_watchdog else {})
    allow, deny = _step(_RETURN, _ALLOW), _step(_RETURN, _FAIL | errno.EPERM)
    # clone3 keeps its flags where a filter cannot see them. Told it is missing, libc uses clone.
    missing = _step(_RETURN, _FAIL | errno.ENOSYS)
    first_argument = _step(_LOAD, _FIRST_ARGUMENT)
    families = [_when(_IF_EQUAL, family, allow) for family in (_UNIX, _INET, _INET6, _NETLINK)]
    clone = first_argument + _when(_IF_ANY_BIT, _NEW_NAMESPACES, deny) + allow
    return b"".join(
        [
            _step(_LOAD, _ARCHITECTURE),
            _step(_IF_EQUAL, architecture, skip_if_true=1) + missing,
            _step(_LOAD, _NUMBER),
            _when(_IF_AT_LEAST, _X32_CALLS, missing),
            *(_when(_IF_EQUAL, numbers[column], deny) for numbers in denied.values()),
            _when(_IF_EQUAL, _CLONE3[column], missing),
            _when(_IF_EQUAL, _CLONE[column], clone),
            _when(_IF_EQUAL, _SOCKET[column], first_argument + b"".join(families) + deny),
            allow,
        ]
    )


def _when(test: int, value: int, then: bytes) -> bytes:
    return _step(test, value, skip_if_false=len(then) // 8) + then


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, skip_if_true, skip_if_false, value)

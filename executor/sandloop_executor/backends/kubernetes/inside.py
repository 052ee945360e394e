"""The program that a pod starts with. It runs twice, on Python 3.9 with the standard library alone.

As the container's first process, it waits for the stream, confines itself and becomes the guest.
As the command of `exec`, it hands its stdin, stdout and stderr to that process, and stays on as the
doorman.

The pod has a network, which nothing but a system call filter can take away. Code still needs
loopback, and a filter cannot read addresses. So the filter passes each request for an internet
socket to the doorman, who answers with one that is tied to the loopback device. Untying it takes a
capability that the pod lacks. UDP and IPv6 are refused, since they have ways round the tie.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import json
import os
import re
import socket
import struct
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DOOR = "\0sandloop"
_KERNELS_OWN = {"proc", "sysfs", "cgroup", "cgroup2", "devpts", "mqueue"}
_LISTENING = "0A"

_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 4, 22, 38
_SECCOMP_CALL = {"x86_64": 317, "aarch64": 277}
_SET_FILTER, _FILTER_MODE, _NEW_LISTENER = 1, 2, 8
_RECEIVE, _REPLY, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_REQUEST = struct.Struct("=Q32xi4xi28x")  # Its id, and the socket's type and protocol.

libc = ctypes.CDLL(None, use_errno=True)


def become_the_guest(orders: dict[str, Any]) -> None:
    with socket.socket(socket.AF_UNIX) as door:
        door.bind(_DOOR)
        door.listen()
        door.settimeout(orders["patience"])
        try:
            doorman, _ = door.accept()
        except OSError:  # The owner died before it came to `exec`.
            return
    # From here on nothing can reach the pod's log.
    for number, descriptor in enumerate(socket.recv_fds(doorman, 1, 3)[1]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    if fault := _fault(orders["disks"]):
        sys.exit(fault)
    listener = _confine(orders["filters"][os.uname().machine])
    if not listener and orders["needs_loopback"]:
        sys.exit(
            "this node cannot give code loopback without the rest of its network, and `allow` and "
            "`install` need that. It takes Linux 5.9 or newer, and a runtime other than gVisor."
        )
    socket.send_fds(doorman, [b"+"], listener)
    pid = int(doorman.recv(16))  # Sent once the doorman is confined too.
    # Kubernetes names its own service whatever `enableServiceLinks` says.
    unwanted = ("KUBERNETES_", "SANDLOOP_INSIDE", "SANDLOOP_ORDERS")
    env = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    env["SANDLOOP_POD"] = f"{pid} {orders['patience']} {len(listener)}"
    os.execve(sys.executable, [sys.executable, *orders["guest"]], env)


def _fault(disks: list[str]) -> str | None:
    """What the image or the cluster has added that would be a way out."""
    if os.getpid() != 1:
        return "the pod's runtime shares its processes with others. Use another runtime class."
    if os.uname().machine not in _SECCOMP_CALL:
        return f"the node is a {os.uname().machine}. Select x86-64 or ARM64 in `pod_template`."
    for _, path, kind, *_ in _table("/proc/mounts"):
        if kind not in _KERNELS_OWN and path not in disks and _takes_data(path):
            return (
                f"code could write to {path} with no limit. Use an image that declares no VOLUME, "
                "and whose /root is closed to other users."
            )
    for _, address, _, state, *_ in _table("/proc/net/tcp") + _table("/proc/net/tcp6"):
        if state == _LISTENING:
            return (
                f"something listens on the pod's port {int(address[-4:], 16)}, and code could go "
                "out through it. Take the namespace out of the service mesh."
            )
    return None


def _table(path: str) -> list[list[str]]:
    with suppress(FileNotFoundError), open(path) as lines:
        return [line.split() for line in lines]
    return []


def _takes_data(path: str) -> bool:
    if path in ("/dev", "/sys/fs/cgroup"):
        return os.access(path, os.W_OK)
    if os.path.isdir(path):  # Its folders may be open even if it is not.
        return not os.statvfs(path).f_flag & os.ST_RDONLY
    return os.path.isfile(path) and os.access(path, os.W_OK)


def _confine(filters: dict[str, str]) -> list[int]:
    """The descriptor on which requests for sockets arrive, or none if they are all refused."""
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    if _can_tie_sockets():
        call = _SECCOMP_CALL[os.uname().machine]
        arguments = map(ctypes.c_long, (call, _SET_FILTER, _NEW_LISTENER))
        if (listener := libc.syscall(*arguments, _filter(filters["asking"]))) >= 0:
            return [listener]
    _prctl(_PR_SET_SECCOMP, _FILTER_MODE, _filter(filters["closed"]))
    return []


def _can_tie_sockets() -> bool:
    if [*map(int, re.findall(r"\d+", os.uname().release)[:2])] < [5, 9]:
        return False
    with suppress(OSError), _tied_socket(0) as tied:
        try:
            tied.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
        except PermissionError:
            return True
    return False


def _filter(program: str) -> object:
    class Filter(ctypes.Structure):
        _fields_ = (("length", ctypes.c_ushort), ("steps", ctypes.c_char_p))

    return ctypes.byref(Filter(len(program) // 16, bytes.fromhex(program)))


def _prctl(option: int, value: int, pointer: object = None) -> None:
    if libc.prctl(option, ctypes.c_ulong(value), pointer, None, None):
        sys.exit(
            f"the node refused a system call filter ({os.strerror(ctypes.get_errno())}), so the "
            "network could not be closed. Use a runtime class that has seccomp."
        )


def keep_the_door(orders: dict[str, Any]) -> None:
    _prctl(_PR_SET_DUMPABLE, 0)
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    with socket.socket(socket.AF_UNIX) as door:
        while door.connect_ex(_DOOR):
            time.sleep(0.005)
        socket.send_fds(door, [b"+"], [0, 1, 2])
        accepted, listener, _, _ = socket.recv_fds(door, 1, 1)
        if not accepted:
            return
        program = orders["filters"][os.uname().machine]["doorman"]
        _prctl(_PR_SET_SECCOMP, _FILTER_MODE, _filter(program))
        os.write(door.fileno(), b"%d" % os.getpid())
    while not listener:  # The stream lasts only as long as the command of `exec`.
        time.sleep(3600)
    while True:
        with suppress(FileNotFoundError, ProcessLookupError, InterruptedError):  # The asker left.
            _answer(listener[0])


def _answer(listener: int) -> None:
    request, kind, protocol = _REQUEST.unpack(fcntl.ioctl(listener, _RECEIVE, bytes(_REQUEST.size)))
    flags = kind & (socket.SOCK_NONBLOCK | socket.SOCK_CLOEXEC)
    given, error = 0, errno.EPERM
    if kind ^ flags == socket.SOCK_STREAM and protocol in (0, socket.IPPROTO_TCP):
        try:
            with _tied_socket(flags) as tied:
                gift = struct.pack("=QIIII", request, 0, tied.fileno(), 0, flags & os.O_CLOEXEC)
                given, error = fcntl.ioctl(listener, _ADD_DESCRIPTOR, bytearray(gift)), 0
        except OSError as refusal:
            error = refusal.errno or error
    fcntl.ioctl(listener, _REPLY, struct.pack("=QqiI", request, given, -error, 0))


def _tied_socket(flags: int) -> socket.socket:
    tied = socket.socket(socket.AF_INET, socket.SOCK_STREAM | flags)
    tied.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    # Calls to other addresses are never answered. Without this they would ring for two minutes.
    tied.setsockopt(socket.IPPROTO_TCP, socket.TCP_SYNCNT, 2)
    return tied


if __name__ == "__main__":
    role = {"guest": become_the_guest, "doorman": keep_the_door}[sys.argv[1]]
    role(json.loads(os.environ["SANDLOOP_ORDERS"]))

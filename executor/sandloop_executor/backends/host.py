"""No boundary at all: the guest as a plain child process. It is never chosen unless named."""

import os
import sys
import tempfile

from ..errors import SandboxError
from ..guest.disposal import dispose_of
from ..parcel import python_arguments
from .link import Launch, Link, Place
from .process import ProcessLink


class HostLink(ProcessLink):
    backend = "host"

    async def _remove(self) -> None:
        await super()._remove()
        assert self.place.disposable
        dispose_of(self.place.disposable)

    def explain_failed_start(self, symptom: str) -> str:
        return f"{sys.executable} could not run the sandbox's guest: {self.last_words or symptom}"


async def start(launch: Launch) -> Link:
    if not hasattr(os, "fork"):
        raise SandboxError("The host backend needs Linux or macOS. Use the docker backend.")
    root = os.path.realpath(tempfile.mkdtemp(prefix="sandloop-"))
    for folder in ("sandbox", "tmp"):
        os.mkdir(f"{root}/{folder}")
    place = Place(
        limits_held_by="nothing",
        work_dir=f"{root}/sandbox",
        scratch=f"{root}/scratch",
        disks=(),
        disposable=root,
        has_network=True,
        can_mount=False,
    )
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    env = {**place.environment(launch.settings), "PATH": path, "TMPDIR": f"{root}/tmp"}
    link = HostLink(place)
    await link.spawn([sys.executable, *python_arguments()], env)
    return link

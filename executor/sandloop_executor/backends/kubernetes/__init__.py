"""A pod on a Kubernetes cluster, reached through `exec`.

template, manifest   what a caller may add to a pod; the pod that is asked for
credentials, api     the way to the cluster; the few requests that are made of it
pod, status          one pod's life; what its status means
stream, link         the `exec` connection; its other end, in the caller's event loop
inside               what the pod runs before the guest
"""

from importlib import import_module

from ...bridge import in_daemon_thread
from ...extras import needing
from ..link import Launch, Link


async def start(launch: Launch) -> Link:
    with needing("kubernetes", "The kubernetes backend"):
        await in_daemon_thread(lambda: import_module(".link", __name__))  # It takes a while.
    from .link import start_pod

    return await start_pod(launch)

"""Blocks that outlast the 30 s which transports and clients like to impose."""

import asyncio

from sandloop import AsyncSandbox, Sandbox, SandboxPool

CODE = "import time; time.sleep(35); print('woke')"


def run_long_blocks(backend):
    options = {"backend": backend, "timeout": 45}

    def blocking():
        with Sandbox(**options) as box:
            return str(box.run(CODE))

    def pooled_tool():
        with SandboxPool(1, **options) as pool, pool.sandbox() as box:
            return box.as_tool()(CODE)

    async def async_kernel():
        async with AsyncSandbox(kernel=True, **options) as box:
            return str(await box.run(CODE))

    async def endless():
        async with AsyncSandbox(backend=backend) as box:
            return await box.run("sleep 600", "sh")

    async def together():
        threads = map(asyncio.to_thread, (blocking, pooled_tool))
        *woken, stopped = await asyncio.gather(*threads, async_kernel(), endless())
        return {"35 s of 45": woken, "endless": stopped}

    return asyncio.run(together())

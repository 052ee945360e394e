"""What lasts for as long as the outermost chat, as a sandbox does."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager
from contextvars import ContextVar


class Lifetime:
    def __init__(self) -> None:
        self.is_over = False
        self._ends = AsyncExitStack()
        self._owners: set[object] = set()

    def at_end(self, owner: object, release: Callable[[], Awaitable[None]]) -> None:
        """Once for each owner, however often it asks."""
        if owner not in self._owners:
            self._owners.add(owner)
            self._ends.push_async_callback(release)

    async def aclose(self) -> None:
        self.is_over = True
        await self._ends.aclose()


_current: ContextVar[Lifetime | None] = ContextVar("lifetime", default=None)


@contextmanager
def within(chosen: Lifetime) -> Iterator[None]:
    token = _current.set(chosen)
    try:
        yield
    finally:
        _current.reset(token)


@asynccontextmanager
async def lifetime() -> AsyncIterator[Lifetime]:
    """The one that is under way, or else one that ends with this block."""
    # A task that a callback started inherits its chat's lifetime, and may outlive it.
    if (current := _current.get()) and not current.is_over:
        yield current
        return
    async with aclosing(Lifetime()) as new:
        with within(new):
            yield new

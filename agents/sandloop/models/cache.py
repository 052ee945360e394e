"""Keeping replies, so that the same request is paid for once. It is off unless asked for."""

import json
import logging
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.home import sandloop_home

from .protocol import CreateResult
from .reply import OnText, told


class Store(Protocol):
    """What a cache of the user's own needs. Keys are text, and values are fit for JSON."""

    def get(self, key: str, default: Any = None) -> Any: ...
    def set(self, key: str, value: Any) -> None: ...


class Cache:
    """JSON values by key. Any number of threads and processes may share one on disk."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    @staticmethod
    def disk(
        cache_seed: int | str = 42, cache_path_root: str | os.PathLike[str] | None = None
    ) -> "Cache":
        """A folder for each seed, under `cache_path_root` or else `cache/` in `SANDLOOP_HOME`."""
        root = Path(cache_path_root).expanduser() if cache_path_root else sandloop_home() / "cache"
        return _DiskCache(root.absolute() / quote(str(cache_seed), safe="").replace(".", "%2E"))

    @staticmethod
    def in_memory() -> "Cache":
        return Cache()

    def get(self, key: str, default: Any = None) -> Any:
        return self._values.get(key, default)

    def set(self, key: str, value: Any) -> None:
        self._values[key] = value

    def close(self) -> None:
        """Nothing is held open."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> Self:
        """Agents copy the `llm_config` that a cache may be in, and must still share it."""
        return self


class _DiskCache(Cache):
    """A file for each value, put in place whole. One that is damaged counts as missing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str, default: Any = None) -> Any:
        try:
            return json.loads(self._file(key).read_bytes())
        except (OSError, ValueError, RecursionError):
            return default

    def set(self, key: str, value: Any) -> None:
        draft = self._folder / f"{os.urandom(8).hex()}.partial"
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            draft.write_text(json.dumps(value))
            draft.replace(self._file(key))
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            # Raising would lose the reply that has just been paid for.
            logging.getLogger("sandloop").warning(
                "The cache %s cannot be written (%s).", self._folder, error.strerror
            )

    def _file(self, key: str) -> Path:
        return self._folder / f"{_digest(key)}.json"


chosen_cache: ContextVar[Store | None] = ContextVar("chosen_cache", default=None)


@contextmanager
def using_cache(cache: Store | None) -> Iterator[None]:
    """Inside, every `ConfiguredClient` uses this cache instead of its own. None changes nothing."""
    token = chosen_cache.set(chosen_cache.get() if cache is None else checked(cache))
    try:
        yield
    finally:
        chosen_cache.reset(token)


def checked(cache: Any) -> Store:
    if not (hasattr(cache, "get") and hasattr(cache, "set")):
        raise ConfigurationError(
            f"`cache` cannot be a {type(cache).__name__}. Give one such as Cache.disk()."
        )
    store: Store = cache
    return store


async def remembered(
    cache: Store,
    request: object,
    create: Callable[[OnText | None], Awaitable[CreateResult]],
    on_text: OnText | None,
) -> CreateResult:
    """The kept reply to `request`, or else a new one, which is kept if it is whole."""
    plain = json.loads(json.dumps(request, default=_describe))  # Only keys of one type sort.
    key = _digest(json.dumps(plain, sort_keys=True))
    with suppress(ValidationError):
        kept = CreateResult.model_validate(await call_back(cache.get, key))
        return told(kept.model_copy(update={"cached": True}), on_text)
    heard_out = True

    def listen(listener: OnText, text: str) -> None:
        nonlocal heard_out
        heard_out = False
        listener(text)
        heard_out = True

    result = await create(partial(listen, on_text) if on_text else None)
    # A caller asks again after a reply that is empty or cut off, and must not get the same one.
    is_whole = result.finish_reason in ("stop", "tool_calls") and heard_out
    if is_whole and (result.content.strip() or result.tool_calls):
        await call_back(cache.set, key, result.model_dump())
    return result


def _describe(value: object) -> object:
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    return getattr(value, "schema", None) or repr(value)


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()

"""What pytest and unittest ran and skipped. Each is patched when, and if, it is imported."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

from . import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

_MOST_ERRORS, _MOST_NAMES = 3, 1000


class _Tally:
    def __init__(self) -> None:
        self.is_running = False
        self._passed = self._errors = 0
        self._failed: list[str] = []
        self._skipped: list[str] = []

    def start_test(self) -> None:
        self.is_running = True
        os.environ[log.PLACE] = log.UNDER_A_TEST

    def add(self, outcome: str, test: str) -> None:
        if outcome == "passed":
            self._passed += 1
        else:
            (self._failed if outcome == "failed" else self._skipped).append(test[:300])

    def explain(self, error: BaseException, test: str) -> None:
        from .errors import record_error

        self._errors += 1
        if self._errors <= _MOST_ERRORS:
            record_error(error, test)

    def close(self) -> None:
        self.is_running = False
        failed, skipped = self._failed[:_MOST_NAMES], self._skipped[:_MOST_NAMES]
        log.record("tally", passed=self._passed, failed=failed, skipped=skipped)


_tally = _Tally()


def watch() -> None:
    # The `pytest` command need not import the package of that name before it starts.
    patches = {
        "_pytest.config": _patch_pytest_plugins,
        "_pytest.outcomes": _patch_pytest_outcomes,
        "unittest": _patch_unittest,
    }
    sys.meta_path.insert(0, _AfterImport(patches))


def is_testing() -> bool:
    return _tally.is_running


class _AfterImport:
    def __init__(self, patches: Mapping[str, Callable[..., None]]) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = PathFinder.find_spec(name, path) if name in self._patches else None
        if spec and spec.loader:
            _after(spec.loader, "exec_module", self._patches[name])
        return spec


class _PytestPlugin:
    def pytest_runtest_logstart(self) -> None:
        _tally.start_test()

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            _tally.add(report.outcome, report.nodeid)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            _tally.add(report.outcome, report.nodeid)

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        error = call.excinfo.value
        is_wrapped = type(error).__name__ == "CollectError" and error.__cause__
        _tally.explain(error.__cause__ if is_wrapped else error, report.nodeid)

    def pytest_sessionfinish(self, session: Any) -> None:
        if not session.config.option.collectonly:
            _tally.close()


def _patch_pytest_plugins(config: Any) -> None:
    def add_plugin(manager: Any) -> None:
        if not _tally.is_running:  # A test may run pytest in its turn.
            manager.register(_PytestPlugin())

    _after(config.PytestPluginManager, "__init__", add_plugin)


def _patch_pytest_outcomes(outcomes: Any) -> None:
    _blame_for(outcomes.skip.Exception, "skips a test")
    _blame_for(outcomes.xfail.Exception, "marks a test as expected to fail")
    _blame_for(outcomes.exit.Exception, "stops pytest")


def _patch_unittest(unittest: Any) -> None:
    def add_failure(result: Any, test: Any, error: Any) -> None:
        if error:
            _tally.add("failed", test.id())
            _tally.explain(error[1], test.id())

    result = unittest.TextTestResult
    _after(result, "startTest", lambda *_: _tally.start_test())
    _after(result, "addSuccess", lambda _, test: _tally.add("passed", test.id()))
    _after(result, "addSkip", lambda _, test, reason: _tally.add("skipped", test.id()))
    _after(result, "addError", add_failure)
    _after(result, "addFailure", add_failure)
    _after(result, "addSubTest", lambda it, test, _, error: add_failure(it, test, error))
    _after(result, "stopTestRun", lambda _: _tally.close())
    _blame_for(unittest.SkipTest, "skips a test")


def _blame_for(exception: type, deed: str) -> None:
    _after(exception, "__init__", lambda *_, **__: log.blame(deed, log.stack()))


def _after(owner: Any, method: str, then: Callable[..., object]) -> None:
    """Have `then` called with the method's arguments, each time that it returns."""
    original = getattr(owner, method)

    def patched(*arguments: Any, **options: Any) -> Any:
        returned = original(*arguments, **options)
        then(*arguments, **options)
        return returned

    setattr(owner, method, patched)

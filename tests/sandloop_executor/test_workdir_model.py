"""Random changes on both sides of a real sandbox: they stay in step, and nothing is lost."""

import inspect
import itertools
import json
import tempfile
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from sandloop import Sandbox
from tests.sandloop_executor.folders import snapshot


def change(root, kind, path, text):
    """Runs on either side. Whatever is in the way is removed."""
    import shutil

    target = root / path
    for step in [*reversed(target.parents), target]:
        if step.is_symlink() or (step.is_file() and (step, kind) != (target, "write")):
            step.unlink()
    if target.is_dir() and kind != "folder":
        shutil.rmtree(target)
    if kind != "remove":
        (target if kind == "folder" else target.parent).mkdir(parents=True, exist_ok=True)
    if kind in ("write", "replace"):
        target.write_text(text)
    elif kind == "link":
        target.symlink_to("/tmp")


PRELUDE = f"""
import json, os, time
from pathlib import Path
{inspect.getsource(change)}
{inspect.getsource(snapshot)}
"""
PLAIN = ["write", "write", "replace", "folder", "remove"]
paths = st.sampled_from(["a", "b", "a/a", "a/b", "b/a", "a/a/a"])
outside_changes = st.lists(st.tuples(st.sampled_from(PLAIN), paths), max_size=3)
inside_changes = st.lists(st.tuples(st.sampled_from([*PLAIN, "link"]), paths), max_size=3)


def files(root):
    return {path: text for path, text in snapshot(root).items() if text is not None}


class TwoSides(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.root = Path(self.folder.name).resolve()
        self.box = Sandbox(backend="native", work_dir=self.root)
        # All of one size, so that only times and contents can tell them apart.
        self.texts = (f"{number:06}" for number in itertools.count())
        self.users_own = set()

    def teardown(self):
        self.box.close()
        self.folder.cleanup()

    @rule(changes=outside_changes)
    def change_between_blocks(self, changes):
        self.change_outside(changes)

    def change_outside(self, changes):
        before = files(self.root)
        for kind, path in changes:
            change(self.root, kind, path, next(self.texts))
        after = files(self.root)
        written = {path: text for path, text in after.items() if before.get(path) != text}
        self.users_own = (self.users_own & after.keys()) | written.keys()
        return written

    @rule(changes=inside_changes, meanwhile=outside_changes)
    def run_a_block(self, changes, meanwhile):
        steps = [(kind, path, next(self.texts)) for kind, path in changes]
        code = f"""{PRELUDE}
os.unlink(__file__)
before = snapshot(".")
for step in {steps}:
    change(Path.cwd(), *step)
os.write(1, json.dumps([before, snapshot(".")]).encode())
time.sleep(60)
"""
        sent, written_meanwhile = snapshot(self.root), {}

        def interfere(_):
            written_meanwhile.update(self.change_outside(meanwhile))
            self.box.cancel()

        result = self.box.run(code, on_output=interfere)
        assert result.status == "cancelled", result
        (seen, left), now = json.loads(result.stdout), files(self.root)
        assert seen == sent
        assert self.users_own <= now.keys()
        assert written_meanwhile.items() <= now.items()
        made = {text for path, text in left.items() if text and sent.get(path) != text}
        assert {now[path] for path in result.files} <= made
        assert made <= set(now.values()) or (meanwhile and "Not copied" in str(result.notes))
        if not meanwhile and not self.users_own:
            assert now == {path: text for path, text in left.items() if text}

    @rule()
    def restart(self):
        self.box.restart()


def test_both_sides_stay_in_step_and_nothing_of_the_users_is_lost(require):
    require("native")
    # Shrinking a failure would start sandboxes for minutes.
    few = settings(max_examples=15, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(TwoSides, settings=few)

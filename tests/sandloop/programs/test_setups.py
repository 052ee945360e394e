import os

import pytest

from sandloop import ConfigurationError
from sandloop.programs import Inputs, Setup
from sandloop.programs.requirements import files_read_by
from tests.rig.package_index import PackageIndex

REUSED = "The setup was taken from the cache."


def test_packages_are_cached_and_the_program_cannot_install(run, project, monkeypatch):
    (project / "requirements.txt").write_text("sandloop-tool\n")
    setup = Setup("pip install -q -r requirements.txt")
    with PackageIndex() as index:
        index.add_wheel("sandloop-tool", command="tool")
        for name in [it for it in os.environ if it.startswith("PIP_")]:
            monkeypatch.delenv(name)
        for name, value in index.env.items():
            monkeypatch.setenv(name, value)
        first = run("tool; echo 'print(666)' > $(command -v tool)", setup=setup)
        (project / "code.py").write_text("changed = True")
        ask = "import os, urllib.request as it; it.urlopen(os.environ['PIP_INDEX_URL'] + 'a/')"
        second = run(f'tool; python -I -c "{ask}"', setup=setup)
    assert first.stdout == second.stdout == "ran sandloop_tool\n"
    assert REUSED not in first.notes and REUSED in second.notes
    assert "403" in second.stderr and "Packages cannot be installed" in second.notes[-1]


def test_all_that_a_setup_does_is_carried_over(run, project, backend):
    for name in ("edited", "gone"):
        (project / name).write_text("old\n")
    setup = Setup("mkdir -p m/.bin; echo key > m/ca.pem; ln -s ../ca.pem m/.bin/l; rm gone\n"
                  "echo new > edited; echo home > ~/.rc")  # fmt: skip
    result = run("cat m/.bin/l edited ~/.rc; ls -A", setup=setup, backend=backend)
    assert result.stdout == "key\nnew\nhome\nedited\nm\n"
    assert sorted(it.name for it in project.iterdir()) == ["edited", "gone"]


def test_what_the_setup_wrote_is_no_result_of_the_programs(run, project):
    setup = Setup("echo setup | tee stale rewritten")
    result = run("echo program > rewritten", expect=["stale", "rewritten"], setup=setup)
    assert (result.exit_code, result.notes) == (1, ["Expected, but not written: stale."])
    assert {it.name: it.read_text() for it in project.iterdir()} == {"rewritten": "program\n"}


def test_a_new_interpreter_sees_the_packages_that_a_block_does(run):
    others = "{*site.PREFIXES} - {sys.prefix}"
    script = f"python -c 'import site, sys, pytest; print(site.ENABLE_USER_SITE, [*{others}])'"
    assert run(script, install=True).stdout == "False []\n"


def test_the_key_covers_all_that_the_setup_sees(run, project, monkeypatch):
    (project / "deps").write_text("1\n")
    (project / "code").write_text("1\n")
    setup = Setup("cat * > /tmp/seen", files=["deps"])
    assert run("cat /tmp/seen", setup=setup).stdout == "1\n"
    (project / "code").write_text("2\n")
    assert REUSED in run("true", setup=setup).notes
    assert REUSED not in run("true", setup=setup, env={"A": "1"}).notes
    with monkeypatch.context() as patch:
        patch.setenv("PIP_INDEX_URL", (project / "other-index").as_uri())
        assert REUSED not in run("true", setup=setup).notes
    (project / "deps").write_text("2\n")
    assert run("cat /tmp/seen", setup=setup).stdout == "2\n"


def test_a_setup_has_no_network_and_one_that_fails_is_not_kept(run, project):
    fetch = "python -c \"import urllib.request as it; it.urlopen('http://refused.invalid')\""
    with pytest.raises(ConfigurationError, match=r"(?s)exit code 1.*refused\.invalid was refused"):
        run("true", setup=Setup(f"{fetch} | cat\ntrue"))
    assert not list(project.parent.glob("home/setups/*"))


def test_a_cache_among_the_untrusted_files_is_neither_used_nor_copied(run, project, monkeypatch):
    monkeypatch.setenv("SANDLOOP_HOME", str(project / "state"))
    (project / "state").mkdir()
    (project / "state/runs.db").touch()
    result = run("ls -A", setup=Setup("touch made"))
    assert result.stdout == "made\n" and "not cached" in result.notes[0]
    assert not (project / "state/setups").exists()


@pytest.mark.parametrize(
    ("command", "read"),
    [
        ("pip install -q 'a[b]>=1' c==2", set()),
        ("python -m pip install -r dev/r.txt && pip3 install -U a\n", {"dev/r.txt", "r.txt"}),
        ("pip install -r editable.txt", None),
        ("pip install -r missing.txt", None),
        ("pip install .", None),
        ("pip install -e '.[test]'", None),
        ("pip install a-1.0-py3-none-any.whl", None),
        ("pip install a; make", None),
        ("pip install $(cat r.txt)", None),
        ("pip install a | tee log", None),
        ("make deps", None),
    ],
)
def test_only_a_plain_install_is_shown_less_than_everything(command, read, project):
    (project / "dev").mkdir()
    (project / "dev/r.txt").write_text("\ufeff# Tests\r\n-r ../r.txt\r\npytest  # why\r\n")
    (project / "r.txt").write_text('a==1 ; os_name == "posix" \\\n  --hash=sha256:00\n-c r.txt\n')
    (project / "editable.txt").write_text("-e .\n")
    assert files_read_by(command, Inputs.of(["."])) == read

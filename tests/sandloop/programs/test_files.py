"""What goes in, and what comes back."""

import pytest

from sandloop import ConfigurationError, SandloopError
from sandloop.programs import Inputs, Results
from sandloop_executor.guest.wanted import is_wanted


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def listing(folder):
    return {str(it): it.is_file() and it.read_bytes() for it in folder.rglob("*")}


def test_a_copy_keeps_links_and_modes_and_cannot_change_the_checkout(run, project, backend):
    write(project / "bin/tool", "#!/bin/sh\necho tool").chmod(0o755)
    write(project / "data/a", "a\n")
    (project / "empty").mkdir()
    (project / "relative").symlink_to("data")
    (project / "absolute").symlink_to(project / "data/a")
    (project / "outside").symlink_to(write(project.parent / "secret", "secret"))
    before = listing(project)
    result = run(
        "bin/tool; cat relative/a absolute outside; ls -d empty; echo x > data/a; rm -r bin; > new",
        backend=backend,
    )
    assert (result.stdout, result.files, result.notes) == ("tool\na\na\nempty\n", [], [])
    assert listing(project) == before
    assert not list((project.parent / "home").glob("work/*"))


def test_credentials_stay_out_unless_named(run, project):
    for name in (".git/config", ".env", "gha-creds-1.json", "tests/fixture.pem"):
        write(project / name)
    result = run("find . -type f", files=[".", "tests/fixture.pem"])
    assert result.stdout == "./tests/fixture.pem\n"
    assert sorted(result.notes) == [
        "Not copied (may hold credentials): .env, gha-creds-1.json.",
        "Not copied (version control): .git.",
    ]


def test_where_each_path_goes(project):
    for name in ("a/b/c.txt", "d/c.txt", "e/f.txt"):
        write(project / name)
    assert sorted(Inputs.of(["a/b", "d/c.txt", "e/."]).files) == ["b/c.txt", "c.txt", "f.txt"]
    assert sorted(Inputs.of(["a/b/c.txt", "a"]).files) == ["a/b/c.txt"]
    with pytest.raises(ConfigurationError, match=r"Two inputs are named c\.txt"):
        Inputs.of(["a/b/c.txt", "d/c.txt"])
    with pytest.raises(ConfigurationError, match="missing cannot be read"):
        Inputs.of(["missing"])


def test_a_named_input_may_not_be_a_link_to_what_would_stay_out(project):
    write(project.parent / "runner/token")
    write(project / ".git/config")
    write(project / "real.txt")
    for name, target in {"tests": "../runner", "config": ".git/config", "ok": "real.txt"}.items():
        (project / name).symlink_to(target)
    for named in ("tests", "tests/token", "config"):
        with pytest.raises(ConfigurationError, match="leads through a link"):
            Inputs.of([named])
    assert Inputs.of(["ok"]).files == {"ok": str(project / "real.txt")}


def test_too_much_is_refused_before_it_is_sent(run, project):
    with (project / "big").open("wb") as file:
        file.truncate(30 * 2**20)
    with pytest.raises(ConfigurationError, match="30 MiB to copy in"):
        run("true", memory="64m")


def test_a_small_file_takes_a_whole_page():
    assert Inputs.of_texts({"a": "1", "b": "1" * 4097, "c": ""}).size == 3 * 4096


def test_under_ci_a_wildcard_replaces_nothing_in_the_checkout(run, project, monkeypatch):
    monkeypatch.setenv("CI", "true")
    (project / ".git").mkdir()
    for name in ("junit.xml", "pom.xml"):
        write(project / name, "old\n")
    with pytest.raises(SandloopError, match=r"pom\.xml cannot be written.*wildcard"):
        run("echo new | tee a.xml junit.xml pom.xml", expect=["*.xml", "junit.xml"])
    assert [it.read_text() for it in sorted(project.glob("*.xml"))] == ["new\n", "new\n", "old\n"]


def test_only_named_results_come_back(run, project):
    write(project / "reports/old.txt", "old")
    script = """
        mkdir reports/deep dist; echo new > reports/deep/a; ln -s /etc/passwd reports/link
        > dist/a.whl; > dist/a.txt; > dist/.hidden.whl; > cert.pem; rm reports/old.txt
    """
    result = run(script, expect=["reports", "dist/*.whl", "cert.pem"], out="../out")
    assert result.status == "ok"
    assert result.files == ["cert.pem", "dist/a.whl", "reports/deep/a"]
    out = project.parent / "out"
    assert sorted(str(it.relative_to(out)) for it in out.rglob("*") if it.is_file()) == result.files
    assert result.notes == ["Not copied (a link or a special file): reports/link."]


def test_a_result_that_only_came_with_the_checkout_is_missing(run, project):
    write(project / "junit.xml", "forged")
    result = run("true", expect=["junit.xml"])
    assert (result.status, result.exit_code) == ("error", 1)
    assert result.notes == ["Expected, but not written: junit.xml."]


def test_results_follow_no_link_in_the_checkout(run, project):
    target = write(project.parent / "runner/env", "before")
    (project / "junit.xml").symlink_to(target)
    (project / "reports").symlink_to(target.parent)
    run("echo x > junit.xml", files=[], expect=["junit.xml"])
    assert (project / "junit.xml").read_text() == "x\n"
    with pytest.raises(SandloopError, match="reports is a link"):
        run("mkdir reports; echo x > reports/env", files=[], expect=["reports"])
    with pytest.raises(ConfigurationError, match="leads through a link"):
        Results.of(["env"], "reports")
    assert target.read_text() == "before"


@pytest.mark.parametrize("name", ["..", "../x", "/etc/passwd", ".", "a\nb"])
def test_a_result_is_named_inside_the_work_directory(name, project):
    with pytest.raises(ConfigurationError):
        Results.of([name], ".")


def test_a_pattern_is_read_as_a_shell_would():
    assert is_wanted("a/b/c", "a") and is_wanted("a[1].txt", "a[1].txt")
    assert not (is_wanted("a/b.txt", "*.txt") or is_wanted("ab", "a") or is_wanted(".a", "*"))


def test_a_work_directory_gets_all_that_is_written(run, project):
    write(project / "src/in.txt", "in\n")
    write((work := project.parent / "work") / "there.txt", "there\n")
    result = run("cat src/in.txt there.txt > src/.out", work_dir=work, out=None)
    assert result.files == ["src/.out"]
    assert (work / "src/.out").read_text() == "in\nthere\n"

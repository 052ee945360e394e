from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sandloop import BatchResult, JobResult
from sandloop.batches import junit, summary
from sandloop.batches.ledger import Ledger

PIECES = ["<a>", "]]>", "&lt;", '"', "\0", "\x1b", "\uffff", "\ud800", "\n", "\r", " ", "|", "é"]
PIECES += ["`", "```", "~~~", "[a](b)", "![a](b)", "<!--", "# ", "*a*", "\\", "[[ATTACHMENT|/a]]"]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


def result_with(name, text):
    """A job that passed, one that failed with this name and output, and one that did not run."""
    ledger = Ledger(None, dict.fromkeys(["passed", name, "waiting"], "digest"))
    ledger.add(JobResult(id="passed", status="ok", passed=True, digest="digest"))
    said = {"stdout": text, "stderr": text, "notes": [text]}
    ledger.add(JobResult(id=name, status="error", passed=False, digest="digest", **said))
    return BatchResult(ledger, [])


@given(texts, texts)
def test_junit_is_well_formed_whatever_a_job_says(name, text):
    xml = "".join(junit.report(result_with(name, text), text))
    suite = ElementTree.fromstring(xml.encode()).find("testsuite")
    assert [suite.get(it) for it in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[it.tag for it in case][:1] for case in suite] == [[], ["failure"], ["error"]]
    assert "[[ATTACHMENT|" not in xml


def test_junit_keeps_names_and_output():
    xml = "".join(junit.report(result_with('a<"b">\n&', "<x> ]]>"), "jobs"))
    case = ElementTree.fromstring(xml.encode()).findall(".//testcase")[1]
    assert case.get("name") == 'a<"b">\n&'
    assert case.find("failure").get("message") == case.find("system-out").text == "<x> ]]>"


@given(texts, texts)
def test_nothing_that_a_job_says_is_markdown(name, text):
    def shape(name, text):
        page = "".join(summary.report(result_with(name, text), name)).encode().decode()
        tokens = MarkdownIt().enable("table").parse(page)
        return [(it.type, [child.type for child in it.children or ()]) for it in tokens]

    assert shape(name, text) == shape("name", "text")


def test_the_results_and_the_junit_report_are_safe_to_print_in_a_log(tmp_path):
    said = "a\n::error::b ##[error]c"
    ledger = Ledger(tmp_path / "results", {"a": "digest"})
    ledger.add(JobResult(id="a", status="error", passed=False, digest="digest", stderr=said))
    printed = ledger.path.read_text() + "".join(junit.report(BatchResult(ledger, []), "jobs"))
    assert "\n::" not in printed and "##[" not in printed
    assert ledger.read("a").stderr == said


def test_a_failure_with_a_silent_stderr_is_explained_by_its_stdout():
    said = {"exit_code": 1, "stdout": "F.\n1 failed, 1 passed\n"}
    job = JobResult(id="a", status="error", passed=False, digest="digest", **said)
    assert job.why == "Exit code 1. 1 failed, 1 passed"


def test_results_can_be_read_once_their_file_is_let_go(tmp_path):
    ledger = Ledger(tmp_path / "results", {"a": "digest"})
    ledger.add(JobResult(id="a", status="ok", passed=True, digest="digest", stdout="kept"))
    ledger.let_go()
    ledger.path.write_text("")
    assert ledger.read("a").stdout == "kept"

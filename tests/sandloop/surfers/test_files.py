import asyncio
import subprocess
import sys

from sandloop import FileSurfer, ScriptedModel
from tests.rig.documents import pdf, word
from tests.sandloop.surfers.driving import call, results_of


def test_opening_paging_and_searching(tmp_path):
    (base := tmp_path / "base").mkdir()
    (tmp_path / "secret.txt").write_text("The needle outside.")
    (base / ".env").write_text("needle=1")
    (base / "long.txt").write_text(
        "".join(f"line {n}\n" + "A Needle\n" * (n in (700, 1400)) for n in range(1500))
    )
    (base / "report.pdf").write_bytes(pdf("First page.", "Profit was 912."))
    (base / "memo.docx").write_bytes(word("Memo", "Thread the needle."))
    none, listing, report, _, found, again, last, beyond, files, outside = results_of(
        FileSurfer,
        call("go_to_page", number=1),
        call("open_path", path="."),
        call("open_path", path="report.pdf"),
        [call("open_path", path="long.txt"), call("find_in_file", text="a  needle")],
        call("find_in_file", text="a  needle"),
        call("go_to_page", number=4),
        call("go_to_page", number=5),
        call("search_files", text="needle"),
        call("open_path", path="../secret.txt"),
        base_path=base,
    )
    assert "No file is open" in none
    assert ("memo.docx (" in listing, ".env" in listing) == (True, False)
    assert "Profit was 912." in report
    assert found.startswith("long.txt, page 2 of 4") and "line 700\nA Needle" in found
    assert "line 1400\nA Needle" in again
    assert (last.endswith("line 1499"), "no page 5" in beyond) == (True, True)
    assert [line.partition(":")[0] for line in files.splitlines()] == ["long.txt", "memo.docx"]
    assert "outside the folder" in outside


def test_a_search_names_the_documents_that_it_could_not_read(tmp_path):
    for name in ("menu.csv", "photo.jpg"):
        (tmp_path / name).write_text("Café;3", "cp1252")
    (told,) = results_of(FileSurfer, call("search_files", text="café"), base_path=tmp_path)
    assert "1 could not be searched:\nmenu.csv is not UTF-8" in told


def test_calls_made_together_work_on_each_event_loop(tmp_path):
    (tmp_path / "a.txt").write_text("Hello")
    both = [call("open_path", path="a.txt"), call("find_in_file", text="hello")]
    surfer = FileSurfer("f", ScriptedModel([both] * 2), base_path=tmp_path, max_tool_iterations=1)
    for _ in range(2):
        assert asyncio.run(surfer.run(task="Look.")).messages[-1].content.count("\nHello") == 2


def test_a_part_without_its_extra_names_the_command():
    program = """
import sys
sys.modules |= dict.fromkeys(["av", "playwright", "pymongo", "onnxruntime", "pypdfium2"])
from sandloop import *
from sandloop.documents.formats import converted
from sandloop.memory.embedding import Embedder
for use in (
    lambda: VideoSurfer("v", ScriptedModel([])),
    lambda: MultimodalWebSurfer("w", ScriptedModel([])),
    lambda: VectorDBFactory.create_vector_db("mongodb"),
    lambda: Embedder()(["x"]),
    lambda: converted(b"", "x", ".pdf", None),
):
    try:
        use()
    except ConfigurationError as error:
        print(str(error).partition("Run: pip install ")[2])
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert said == [
        f"'sandloop[{it}]'" for it in ("video", "browser", "mongodb", "memory", "documents")
    ]

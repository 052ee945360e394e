"""Records as text."""

from collections import defaultdict
from collections.abc import Sequence

from evaluation import humaneval
from evaluation.records import Record
from evaluation.terms import Terms

_HEADINGS = (
    "Tasks",
    "Contestant",
    "Solved",
    "Generated tokens",
    "Prompt tokens",
    "Calls",
    "`verified` but wrong",
)


def line(record: Record) -> str:
    verdict = "solved" if record.solved else f"wrong: {record.fault}"
    return (
        f"{record.task:<14} {record.contestant:<12} {record.status:<9} {record.calls} calls "
        f"{record.generated_tokens:>5} tokens {record.seconds:>5.0f} s  {verdict}"
    )


def summary(records: Sequence[Record], terms: Terms) -> str:
    groups: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in records:
        groups[record.suite, record.contestant].append(record)
    rows = [_HEADINGS, ["---"] * len(_HEADINGS)]
    rows += [(*key, *_figures(group)) for key, group in sorted(groups.items())]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([table, *_notes(records, terms)])


def _figures(records: Sequence[Record]) -> list[str]:
    verified = [it for it in records if it.status == "verified"]
    return [
        _share(sum(it.solved for it in records), len(records)),
        f"{sum(it.generated_tokens for it in records):,}",
        f"{sum(it.prompt_tokens for it in records):,}",
        f"{sum(it.calls for it in records):,}",
        _share(sum(not it.solved for it in verified), len(verified)) if verified else "-",
    ]


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})"


def _notes(records: Sequence[Record], terms: Terms) -> list[str]:
    notes = [
        f"{terms.model}, at temperature {terms.temperature:g} unless a request sets its own. "
        f"A task has at most {terms.calls} calls of {terms.reply_tokens:,} tokens, "
        f"and {terms.seconds:g} s."
    ]
    if uncounted := sum(not call.usage for it in records for call in it.exchanges):
        notes.append(
            f"The server gave no usage for {uncounted} of the calls, as when a stream is closed "
            "early. There, each streamed piece counts as a token, and the prompt is estimated."
        )
    if timeouts := sum(it.status == "timeout" for it in records):
        notes.append(
            f"Time ran out in {timeouts} of the attempts, which were judged as they stood."
        )
    if coding := [it for it in records if it.suite == humaneval.SUITE]:
        at_once = _share(sum(it.solved and it.calls == 1 for it in coding), len(coding))
        in_the_end = _share(sum(it.solved for it in coding), len(coding))
        notes.append(
            f"HumanEval without feedback (solved at the first call): {at_once}. "
            f"With feedback (within {terms.calls} calls): {in_the_end}. "
            "The tests are visible to the loop, as its check, so neither figure is pass@1."
        )
    return notes

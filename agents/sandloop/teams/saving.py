"""A team's table as saved state, and back. docs/teams.md describes the format."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from ..conditions import TerminationCondition
from ..events import BaseChatMessage
from ..events.base import Kinds
from ..state import ForeignStateError, Log, Saved, State, StateError, stamped
from .table import Table, Underway

_MEMBER = "ChatAgentContainerState"


def state_of(
    table: Table, condition: TerminationCondition | None, manager: str, rule: State
) -> State:
    """`rule` is the speaker rule's own state, which goes under the name of its `manager`."""
    run = table.underway or Underway(len(table.thread))
    states = {
        name: stamped(_MEMBER, agent_state=it, message_buffer=Log(table.thread, table.heard[name]))
        for name, it in table.members.items()
    }
    states[manager] = rule | {
        "participants": list(table.members),
        "message_thread": Log(table.thread),
        "previous_speaker": table.last_speaker,
        "termination_condition": condition,
        "is_underway": table.underway is not None,
        "current_turn": run.turns,
        "first_reply": run.first,
        "messages_given": run.given,
        "floor": run.floor,
        "unjudged": Log(run.unjudged),
    }
    return stamped("TeamState", agent_states=states)


async def restore(
    table: Table,
    condition: TerminationCondition | None,
    manager: str,
    rule_type: str,
    state: Mapping[str, Any],
    kinds: Kinds,
) -> Saved:
    """Load all but the speaker rule's own state, and return the part that holds that."""
    states = Saved(state, "TeamState").get("agent_states", dict[str, Any])
    _check_names(list(states), [*table.members, manager])
    saved = Saved(states[manager], rule_type)
    if (order := saved.get("participants", list[str], None)) not in (None, list(table.members)):
        raise _foreign(f"Its members are in the order {', '.join(order)}")

    table.clear()
    messages = saved.messages("message_thread", kinds)
    table.thread = [message for message in messages if isinstance(message, BaseChatMessage)]
    table.last_speaker = saved.get("previous_speaker", member_of(table) | None, None)
    if saved.get("is_underway", bool, False):
        table.underway = Underway(
            first=saved.get("first_reply", Annotated[int, Field(ge=0, le=len(table.thread))]),
            given=saved.get("messages_given", NonNegativeInt),
            turns=saved.get("current_turn", NonNegativeInt),
            floor=saved.get("floor", member_of(table) | None),
            unjudged=saved.messages("unjudged", kinds),
        )
    for name in table.members:
        await _restore_member(table, name, states[name], kinds)
    await _restore_condition(table, condition, saved.get("termination_condition", Any, None))
    return saved


def member_of(table: Table) -> Any:
    """The type of a member's name."""
    return Literal[tuple(table.members)]


async def _restore_member(table: Table, name: str, state: object, kinds: Kinds) -> None:
    try:
        saved = Saved(state, _MEMBER)
        unheard = saved.messages("message_buffer", kinds)
        table.heard[name] = len(table.thread) - len(unheard)
        if table.heard[name] < 0 or table.thread[table.heard[name] :] != unheard:
            raise saved.damaged("message_buffer", "It is not the end of the team's thread")
        await table.members[name].load_state(saved.get("agent_state", State))
    except StateError as error:
        raise type(error)(f"{name}: {error}") from None
    except (LookupError, TypeError, ValueError) as error:
        raise StateError(f"{name}: Its `load_state` refused the state: {error!r}.") from error


async def _restore_condition(
    table: Table, condition: TerminationCondition | None, state: Any
) -> None:
    """Between runs, a team may be given another condition. In the middle of one it may not."""
    if condition:
        await condition.reset()
    if condition and state is not None:
        try:
            await condition.load_state(state)
        except ForeignStateError:
            if table.underway:
                raise
    elif table.underway and (condition or state is not None):
        raise _foreign("It was saved in the middle of a run, under another termination condition")


def _check_names(saved: list[str], own: list[str]) -> None:
    missing = [name for name in own if name not in saved]
    extra = [name[:80] for name in saved if name not in own][:10]
    faults = [f"lacks {', '.join(missing)}"] * bool(missing)
    faults += [f"has {', '.join(extra)}, which this team has not"] * bool(extra)
    if faults:
        raise _foreign(f"It {', and '.join(faults)}")


def _foreign(fault: str) -> ForeignStateError:
    return ForeignStateError(
        f"The state is another team's. {fault}. Build the team as it was when it was saved."
    )

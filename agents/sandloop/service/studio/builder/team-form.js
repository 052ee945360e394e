// A team's members, its speaker rule and its conditions. A member may be a team in turn.

import { fill, h, uniqueId } from "../lib/dom.js";
import { avatar, button, checkbox, select } from "../parts/controls.js";
import { cardList, input } from "./inputs.js";
import { CONDITIONS, isTeam, MEMBERS, RULES } from "./vocabulary.js";

const NAME = ["name", "name", "Name"];
const NEW_NAMES = { assistant: "agent", executor: "runner", user: "person" };

const section = (title, about, ...content) =>
  h("section", h("header", h("h2", title), h("p", about)), content);

export function teamForm(team, models) {
  team.until ??= [];
  const turns = ["max_turns", "count", "Most turns", "It ends after this many in any case."];
  return [
    section(
      "Members",
      "Agents write, a code runner runs their code in the sandbox, and a person is asked here.",
      members(team, models),
    ),
    section(
      "Who speaks next",
      "How the turn passes from one member to another.",
      rule(team, models),
    ),
    section(
      "When it ends",
      "Any one of these ends it.",
      conditions(team.until),
      h("div.pair", input(team, turns)),
    ),
  ];
}

function members({ members: all }, models) {
  function card(member, n) {
    const mark = avatar(isTeam(member) ? "Team" : MEMBERS[member.kind].label, n);
    const fields = (inputs) =>
      h(
        "div.pair",
        [NAME, ...inputs].map((it) => input(member, it, models)),
      );
    if (isTeam(member)) {
      return {
        title: "Inner team",
        mark,
        body: [fields(MEMBERS.user.inputs), teamForm(member, models)],
      };
    }
    return { title: MEMBERS[member.kind].label, mark, body: fields(MEMBERS[member.kind].inputs) };
  }

  function unused(stem, n = 1) {
    const name = n > 1 ? `${stem}${n}` : stem;
    return all.some((it) => it.name === name) ? unused(stem, n + 1) : name;
  }

  const list = cardList(all, card, { isOrdered: true });
  const adder = (label, make) =>
    button(`Add ${label.toLowerCase()}`, () => list.add(make()), { symbol: "plus" });
  return [
    list.node,
    h(
      "div.actions",
      Object.entries(MEMBERS).map(([kind, { label }]) =>
        adder(label, () => ({ kind, name: unused(NEW_NAMES[kind]) })),
      ),
      adder("Inner team", () => ({ kind: "round_robin", name: unused("team"), members: [] })),
    ),
  ];
}

function rule(team, models) {
  const name = uniqueId();
  const settings = h("div.pair");
  const draw = () =>
    fill(
      settings,
      RULES[team.kind].inputs.map((it) => input(team, it, models)),
    );

  function choose(kind) {
    for (const [key] of RULES[team.kind].inputs) delete team[key];
    team.kind = kind;
    draw();
  }

  const choice = ([kind, { label, about }]) =>
    checkbox(
      label,
      { type: "radio", name, checked: kind === team.kind, onchange: () => choose(kind) },
      about,
    );
  const choices = h(
    "div.choices",
    { role: "radiogroup", "aria-label": "Who speaks next" },
    Object.entries(RULES).map(choice),
  );
  return [choices, draw()];
}

function conditions(all) {
  function card(condition) {
    const { label, inputs } = CONDITIONS[condition.kind];
    const body = condition.of
      ? conditions(condition.of)
      : h(
          "div.pair",
          inputs.map((it) => input(condition, it)),
        );
    return { title: label, body };
  }

  const list = cardList(all, card);
  const kinds = Object.entries(CONDITIONS).map(([kind, { label }]) => [kind, label]);
  const kind = select(kinds, null, { "aria-label": "Kind of condition" });
  const add = () =>
    list.add({ kind: kind.value, ...structuredClone(CONDITIONS[kind.value].start) });
  return [list.node, h("div.actions", kind, button("Add condition", add, { symbol: "plus" }))];
}

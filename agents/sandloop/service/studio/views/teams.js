// The teams that there are.

import { RULES } from "../builder/vocabulary.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { avatar, link } from "../parts/controls.js";
import { callout } from "../parts/states.js";

const NONE_YET = "None yet. Make one, or customise a ready team.";

export async function teams({ signal }) {
  const { teams: all } = await api.get("teams", { signal });
  const own = all.filter((it) => !it.ready);
  const node = h(
    "div.page",
    h(
      "header",
      h(
        "div",
        h("h1", "Teams"),
        h("p", "Several agents on one task, with a rule for who speaks next."),
      ),
      link("New team", "#/new-team", { kind: "primary", symbol: "plus" }),
    ),
    h("h2", "Yours"),
    own.length ? h("ul.teams", own.map(card)) : h("p.vacant", NONE_YET),
    h("h2", "Ready to use"),
    h("ul.teams", all.filter((it) => it.ready).map(card)),
  );
  return { title: "Teams", node };
}

function card({ name, ready, spec, problem }) {
  if (!spec) return h("li.card.team", h("h3", name), callout("bad", problem));
  return h(
    "li.card.team",
    h("header", h("h3", name), h("small", RULES[spec.kind].label)),
    h("p", spec.description),
    h(
      "div.chips",
      spec.members.map((it, n) => h("span.member", avatar(it.name, n), it.name)),
    ),
    h(
      "div.actions",
      link("Use", `#/?team=${name}`, { symbol: "play" }),
      link(ready ? "Customise" : "Edit", `#/teams/${name}`, { kind: "quiet" }),
    ),
  );
}

// Past runs, with what each cost.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { brief, cost, plural, when } from "../lib/format.js";
import { button, link, statusBadge } from "../parts/controls.js";
import { empty } from "../parts/states.js";

const PAGE = 50;
const COLUMNS = [
  ["th", "Task"],
  ["th", "Status"],
  ["th.minor", "Started"],
  ["th.number.minor", "Turns"],
  ["th.number.minor", "Tokens"],
  ["th.number", "Cost"],
];

export async function runs({ signal }) {
  const loaded = new Map();
  const total = h("p");
  const rows = h("tbody");
  const nothing = h("p.hint", { role: "status" });
  const filter = h("input", {
    type: "search",
    "aria-label": "Filter the runs",
    placeholder: "Filter",
    oninput: draw,
  });
  const more = button("Show older runs", load);

  async function load() {
    const page = await api.get(`runs?limit=${PAGE}&offset=${loaded.size}`, { signal });
    for (const it of page.runs) loaded.set(it.id, it);
    more.hidden = !page.more;
    draw();
  }

  function draw() {
    const words = filter.value.trim().toLowerCase();
    const shown = [...loaded.values()].filter((it) =>
      `${it.id} ${it.status} ${it.task}`.toLowerCase().includes(words),
    );
    fill(rows, shown.map(row));
    fill(nothing, !shown.length && "No run matches that.");
    fill(total, summary(shown));
  }

  await load();
  const table = h(
    "table.runs",
    h(
      "thead",
      h(
        "tr",
        COLUMNS.map(([tag, name]) => h(tag, { scope: "col" }, name)),
      ),
    ),
    rows,
  );
  const first = link("Start a task", "#/", { kind: "primary", symbol: "plus" });
  const node = loaded.size
    ? h(
        "div.page",
        h("header", h("div", h("h1", "Runs"), total), filter),
        h("div.card.flush", table),
        nothing,
        more,
      )
    : h(
        "div.page",
        h("header", h("h1", "Runs")),
        empty(
          "clock",
          "No runs yet",
          "Runs from Studio, the API and `sandloop run` are all kept here.",
          first,
        ),
      );
  return { title: "Runs", node };
}

function summary(shown) {
  const priced = shown.filter((it) => it.cost !== null);
  const spent = priced.length && cost(priced.reduce((sum, it) => sum + it.cost, 0));
  const unpriced = shown.length - priced.length;
  return [plural(shown.length, "run"), spent, unpriced && `${unpriced} with no known price`]
    .filter(Boolean)
    .join(" · ");
}

const row = (run) =>
  h(
    "tr",
    h("td.task", h("a", { href: `#/runs/${run.id}` }, brief(run.task))),
    h("td", statusBadge(run.status)),
    h("td.minor", { title: new Date(run.started * 1000).toLocaleString() }, when(run.started)),
    h("td.number.minor", run.turns),
    h("td.number.minor", run.tokens.toLocaleString("en")),
    h("td.number", run.cost === null ? "unknown" : cost(run.cost)),
  );

// The first page: a task, its files and its options.

import { api, formOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { composer } from "../parts/composer.js";
import { button, checkbox, field, select } from "../parts/controls.js";
import { callout } from "../parts/states.js";

const NO_MODEL =
  "This server has no model, so it cannot take tasks. Start it again with `--model local` for a " +
  "small one that needs no key, or with `--model NAME`.";
const STOCKS = ["chart", "Chart two stocks", "Plot a chart of META and TESLA stock price change."];
const WAVES = [
  "chart",
  "Draw a chart",
  "Plot a sine and a cosine wave from 0 to 4π, with a legend.",
];
const IDEAS = [
  ["table", "Look into a file", "Summarise the attached file, and chart what stands out."],
  ["terminal", "Work something out", "How many prime numbers are there below one million?"],
];

export async function newTask({ server, query, signal }) {
  const { teams } = await api.get("teams", { signal });
  const usable = teams.filter((it) => it.spec).map(({ name }) => [name, `Team: ${name}`]);
  const team = select([["", "Single coder"], ...usable], query.get("team"), {
    name: "team",
    "aria-label": "Who does it",
  });
  const panel = options(server);
  const toggle = button(
    "Options",
    () => (toggle.ariaExpanded = String(!(panel.hidden = !panel.hidden))),
    {
      symbol: "sliders",
      kind: "quiet",
      "aria-expanded": "false",
    },
  );

  async function onSend(task, files) {
    const { model, expect, check, approve, kernel } = box.node.elements;
    const fields = {
      task,
      team: team.value,
      model: model.value,
      expect: expect.value.split(",").map((name) => name.trim()),
      check: check.value.trim(),
      approve: approve.checked,
      kernel: kernel.checked,
    };
    const { id } = await api.post("runs", formOf(fields, files));
    location.hash = `#/runs/${id}`;
  }

  const box = composer({
    label: "Task",
    placeholder: "Describe a task, and drop in any files it needs",
    sendLabel: "Run",
    tools: [toggle, team],
    panel,
    server,
    signal,
    onSend,
  });
  box.text.dataset.focus = "";
  box.setOpen(server.models.length > 0);
  const reachesYahoo = server.ceiling.allow.some((it) => ["yahoo-finance", "public"].includes(it));
  const idea = ([symbol, title, task]) =>
    h(
      "button.idea",
      { type: "button", onclick: () => box.write(task) },
      icon(symbol),
      h("strong", title),
      h("span", task),
    );
  const node = h(
    "div.page.start",
    h(
      "header",
      h("h1", "What should we work out?"),
      h("p", "A model writes the code, a sandbox runs it, and you see every step."),
    ),
    !server.models.length && callout("warn", NO_MODEL),
    box.node,
    h("p.rules", icon("shield"), rules(server)),
    h("div.ideas", [reachesYahoo ? STOCKS : WAVES, ...IDEAS].map(idea)),
  );
  return { title: "New task", node };
}

function options({ models, ceiling }) {
  const text = (name, placeholder) =>
    h("input", { name, placeholder, autocomplete: "off", spellcheck: "false" });
  return h(
    "div.panel",
    { hidden: true },
    field(
      "Files it must write",
      text("expect", "chart.png, totals.csv"),
      "It is verified only once they exist.",
    ),
    field("Command that must pass", text("check", "pytest -q"), "It runs in a fresh sandbox."),
    field(
      "Model",
      select(
        models.map((name) => [name, name]),
        models[0],
        { name: "model" },
      ),
    ),
    h(
      "div.switches",
      checkbox("Ask me before running code", {
        name: "approve",
        checked: ceiling.approve,
        disabled: ceiling.approve,
      }),
      checkbox("Keep variables between blocks", { name: "kernel", checked: ceiling.kernel }),
    ),
  );
}

function rules({ backend, ceiling: { allow, memory, timeout } }) {
  if (backend === "host") return "This server runs code on its own machine, with no sandbox.";
  const hosts = allow.map((it) => (it === "public" ? "the public internet" : it));
  const network = hosts.length ? `reaches only ${hosts.join(", ")}` : "has no network";
  return `The sandbox ${network}, with ${size(memory)} of memory and ${timeout} s for each block.`;
}

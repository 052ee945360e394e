// Building a team in forms, and saving it as the file that the command runs.

import { input } from "../builder/inputs.js";
import { teamForm } from "../builder/team-form.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { download } from "../lib/files.js";
import { button, copyButton, field } from "../parts/controls.js";
import { confirmDeletion, toast } from "../parts/overlays.js";
import { callout } from "../parts/states.js";

const BLANK = {
  kind: "round_robin",
  members: [
    { kind: "assistant", name: "coder" },
    { kind: "executor", name: "runner" },
  ],
  until: [{ kind: "text_mention", text: "TERMINATE" }],
};

export async function teamBuilder({ id, server, signal }) {
  const origin = id && (await api.get(`teams/${id}`, { signal }));
  if (origin?.problem) throw new Error(origin.problem);
  const spec = origin?.spec ?? structuredClone(BLANK);
  let saved = origin?.ready ? null : origin;

  const name = h("input", {
    value: origin?.ready ? `my-${origin.name}` : origin?.name,
    required: true,
    pattern: "\\w[\\w\\-]{0,63}",
    autocomplete: "off",
    "data-focus": !saved,
  });
  const problem = h("div");
  const command = h("div.command");
  const extras = h("div.actions.extras");

  async function save() {
    if (!node.reportValidity()) return false;
    try {
      const isTaken = async () =>
        (await api.get("teams")).teams.some((it) => it.name === name.value);
      if (name.value !== saved?.name && (await isTaken())) {
        throw new Error(`There is a team called ${name.value} already. Choose another name.`);
      }
      saved = await api.put(`teams/${name.value}`, { ...spec, name: name.value });
    } catch (error) {
      fill(problem, callout("bad", inFormWords(error.message)));
      return false;
    }
    history.replaceState(null, "", `#/teams/${saved.name}`);
    fill(problem);
    drawSaved();
    return true;
  }

  async function remove() {
    if (!(await confirmDeletion(`Delete ${saved.name}?`, "Its file goes. Runs that used it stay.")))
      return;
    await api.delete(`teams/${saved.name}`);
    location.hash = "#/teams";
  }

  function drawSaved() {
    if (!saved) return;
    const line = `sandloop run --team ${quoted(saved.path)} "TASK"`;
    fill(command, h("code", line), copyButton("Copy the command", line));
    const saveFile = () => download(`teams/${saved.name}/file`, `${saved.name}.yaml`);
    fill(
      extras,
      button("Download the file", saveFile, { symbol: "download", kind: "quiet", isBare: true }),
      button("Delete the team", remove, { symbol: "trash", kind: "quiet", isBare: true }),
    );
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (await save()) toast("Saved.");
  }

  const use = async () => (await save()) && (location.hash = `#/?team=${saved.name}`);
  const title = saved ? "Edit the team" : "New team";
  const node = h(
    "form.page.builder",
    { onsubmit },
    h(
      "header",
      h("div", h("h1", title), origin?.ready && h("p", `It starts as a copy of ${origin.name}.`)),
    ),
    h(
      "div.pair",
      field("Team name", name, "Letters, digits, _ and -. It names the file."),
      input(spec, ["description", "line", "What the team does"]),
    ),
    // A team file cannot name a local model. It can only be the run's own.
    teamForm(
      spec,
      server.models.filter((it) => !/^local(:|$)/.test(it)),
    ),
    h(
      "footer",
      problem,
      command,
      h("div.actions", h("button.button.primary", "Save"), button("Save and use", use), extras),
    ),
  );
  drawSaved();
  return { title, node };
}

/** The server names a fault's place as it is in the file, such as `members[2].name`. */
const inFormWords = (message) =>
  message
    .replace(/^The team: /gm, "")
    .replace(/\b(members|until|of)\[(\d+)\](\.?)/g, (_, list, n, more) => {
      return `${list === "members" ? "Member" : "Condition"} ${Number(n) + 1}${more && ", "}`;
    });

/** For a POSIX shell. */
const quoted = (path) => (/^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);

// What can be done with a whole run: its files, its exports, and deleting it.

import { api, runFile } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { download } from "../lib/files.js";
import { size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button } from "./controls.js";
import { confirmDeletion, dialog } from "./overlays.js";

const MOST_LISTED = 500;
const EXPORTS = [
  ["html", "chart", "Report", "One page with the answers, the charts and every turn."],
  ["ipynb", "table", "Notebook", "The code with its output. It runs outside the sandbox."],
  ["py", "terminal", "Script", "The code alone. It runs outside the sandbox."],
];

export function runActions(run) {
  return h(
    "div.actions",
    button("Files", () => showFiles(run), { symbol: "folder", kind: "quiet" }),
    button("Export", () => showExports(run), { symbol: "download", kind: "quiet" }),
    button("Delete the run", () => remove(run), { symbol: "trash", kind: "quiet", isBare: true }),
  );
}

function row(symbol, name, detail, path, saveAs) {
  const save = button(`Download ${name}`, () => download(path, saveAs), {
    symbol: "download",
    isBare: true,
  });
  return h("li", icon(symbol), h("div", h("strong", name), h("small", detail)), save);
}

const list = (title, ...content) => dialog(title, content, h("button.button", "Close"));

async function showFiles(run) {
  const { files } = await api.get(`runs/${run}/files`);
  const rows = files
    .slice(0, MOST_LISTED)
    .map((it) => row("file", it.path, size(it.size), runFile(run, it.path), it.path));
  const more = files.length > MOST_LISTED && h("p.hint", `These are the first ${MOST_LISTED}.`);
  list("Files", rows.length ? h("ul.rows", rows) : h("p", "This run has no files."), more);
}

function showExports(run) {
  const rows = EXPORTS.map(([format, ...words]) =>
    row(...words, `runs/${run}/export?format=${format}`, `run-${run}.${format}`),
  );
  list("Export", h("ul.rows", rows));
}

async function remove(run) {
  if (!(await confirmDeletion("Delete this run?", "Its conversation and its files go for good.")))
    return;
  await api.delete(`runs/${run}`);
  location.hash = "#/runs";
}

// Signs in, and shows the view that the address's fragment names.

import { api } from "./lib/api.js";
import { session } from "./lib/session.js";
import { applyTheme } from "./lib/theme.js";
import { shell } from "./parts/shell.js";
import { failure } from "./parts/states.js";
import { newTask } from "./views/new-task.js";
import { run } from "./views/run.js";
import { runs } from "./views/runs.js";
import { signIn } from "./views/sign-in.js";
import { teamBuilder } from "./views/team-builder.js";
import { teams } from "./views/teams.js";

const ROUTES = [
  [/^\/?$/, newTask],
  [/^\/runs$/, runs],
  [/^\/runs\/([\w-]+)$/, run],
  [/^\/teams$/, teams],
  [/^\/teams\/([\w.-]+)$/, teamBuilder],
  [/^\/new-team$/, teamBuilder],
];

let frame = null;
let server = null;
let visit = new AbortController();

async function navigate() {
  visit.abort();
  for (const it of document.querySelectorAll("dialog")) it.close(); // It was about the last view.
  const { signal } = (visit = new AbortController());
  session.takeFromAddress();
  if (!session.token) {
    frame = null;
    return show(signIn(), document.body);
  }
  try {
    server = frame ? server : await api.get("server", { signal });
    frame ??= shell(server);
    const [path, query] = location.hash.slice(1).split("?");
    const [pattern, view] = ROUTES.find(([it]) => it.test(path)) ?? [];
    if (!view)
      throw Object.assign(new Error("Studio has no page at this address."), { status: 404 });
    const id = path.match(pattern)[1];
    const page = await view({ id, query: new URLSearchParams(query), server, signal });
    if (!signal.aborted) show(page, frame.enter(path));
  } catch (error) {
    if (!signal.aborted) show(failure(error, navigate), frame?.enter() ?? document.body);
  }
}

function show({ title, node }, place) {
  document.title = `${title} · Sandloop`;
  place.replaceChildren(node);
  (node.querySelector("[data-focus]") ?? place).focus({ preventScroll: true });
}

applyTheme();
session.addEventListener("change", navigate);
addEventListener("hashchange", navigate);
// A file that misses the composer would otherwise replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
navigate();

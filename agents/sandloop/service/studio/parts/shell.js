// The frame around every view: navigation, and the latest runs.

import { api, runList } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { brief } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { session } from "../lib/session.js";
import { nextTheme, theme } from "../lib/theme.js";
import { button, statusDot } from "./controls.js";
import { toasts } from "./overlays.js";

const RECENT = 12;
const REFRESH_MS = 5000;

export const brand = () => [h("img.logo", { src: "studio/icon.svg", alt: "" }), "Sandloop"];

/** Put it on the page. `enter(path)` marks that place, and returns where its view goes. */
export function shell(server) {
  const main = h("main", { tabindex: -1 });
  const recent = h("ul.recent", { "aria-labelledby": "recent" });
  const place = (symbol, label, href) => h("a.place", { href }, icon(symbol), label);
  const sidebar = h(
    "nav.sidebar",
    {
      id: "sidebar",
      "aria-label": "Studio",
      onclick: ({ target }) => target.closest("a") && open(false),
    },
    h("a.brand", { href: "#/" }, brand()),
    place("plus", "New task", "#/"),
    place("clock", "Runs", "#/runs"),
    place("team", "Teams", "#/teams"),
    h("h2", { id: "recent" }, "Recent"),
    recent,
    h(
      "footer",
      h("span", { title: `Sandloop ${server.version}` }, `${server.backend} sandbox`),
      themeButton(),
      button("Sign out", () => session.end(), { symbol: "leave", kind: "quiet", isBare: true }),
    ),
  );
  const menu = button("Menu", () => open(menu.ariaExpanded !== "true"), {
    symbol: "menu",
    kind: "quiet",
    isBare: true,
    "aria-controls": "sidebar",
    "aria-expanded": "false",
  });
  const app = h(
    "div.app",
    { onkeydown: ({ key }) => key === "Escape" && main.inert && (open(false), menu.focus()) },
    button("Skip to the content", () => main.focus(), { kind: "skip" }),
    h("header.topbar", menu, h("a.brand", { href: "#/" }, brand())),
    sidebar,
    main,
  );
  let here = "";
  let shown = null;
  let timer;

  function open(isOpen) {
    menu.ariaExpanded = String(isOpen);
    app.classList.toggle("open", (main.inert = isOpen));
  }

  function markHere() {
    for (const it of sidebar.querySelectorAll("a:not(.brand)")) {
      const isTeams = it.hash === "#/teams" && /^\/(teams|new-team)/.test(here);
      it.ariaCurrent = isTeams || it.hash === `#${here || "/"}` ? "page" : null;
    }
  }

  async function refresh() {
    if (!app.isConnected) return runList.removeEventListener("change", refresh);
    const { runs } = await api.get(`runs?limit=${RECENT}`).catch(() => ({}));
    clearTimeout(timer);
    if (!runs || runs.some((it) => ["running", "waiting"].includes(it.status)))
      timer = setTimeout(refresh, REFRESH_MS);
    const now = JSON.stringify(runs?.map((it) => [it.id, it.status]));
    if (!runs || now === shown) return; // Drawing it again would take the keyboard's focus away.
    shown = now;
    const item = ({ id, task, status }) =>
      h("li", h("a", { href: `#/runs/${id}` }, statusDot(status), h("span", brief(task))));
    fill(recent, runs.length ? runs.map(item) : h("li.hint", "Your runs will be listed here."));
    markHere();
  }

  fill(document.body, app, toasts);
  runList.addEventListener("change", refresh);
  matchMedia("(width < 800px)").addEventListener("change", () => open(false));
  return {
    enter(path = "?") {
      here = path;
      open(false);
      markHere();
      refresh();
      return main;
    },
  };
}

function themeButton() {
  function change() {
    nextTheme();
    element.replaceWith((element = make()));
    element.focus();
  }
  const make = () =>
    button(`Theme: ${theme()}`, change, { symbol: theme(), kind: "quiet", isBare: true });
  let element = make();
  return element;
}

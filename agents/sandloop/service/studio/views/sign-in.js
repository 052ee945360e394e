// Asking for the token.

import { h } from "../lib/dom.js";
import { spans } from "../lib/markdown.js";
import { session } from "../lib/session.js";
import { checkbox, field } from "../parts/controls.js";
import { brand } from "../parts/shell.js";
import { callout } from "../parts/states.js";

const REFUSED =
  "That token is not this server's. Unless one is set, it makes a new one at each start.";
const WHERE = "`sandloop serve` prints it when it starts, unless it is set in `SANDLOOP_TOKEN`.";

export function signIn() {
  const token = h("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: " *[!-~]+ *",
    "data-focus": true,
  });
  function onsubmit(event) {
    event.preventDefault();
    session.begin(token.value.trim(), form.elements.remember.checked);
  }
  const form = h(
    "form.card.sign-in",
    { onsubmit },
    h("div.brand", brand()),
    h("h1", "Sign in to Studio"),
    session.wasRefused && callout("bad", REFUSED),
    field("Token", token, spans(WHERE)),
    checkbox("Remember it in this browser", { name: "remember" }),
    h("button.button.primary", "Sign in"),
  );
  return { title: "Sign in", node: h("main.centred", form) };
}

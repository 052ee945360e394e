// What a run is waiting to be told: whether code may run, or anything that an agent asks.

import { h } from "../lib/dom.js";
import { codeBlock } from "./code.js";
import { button } from "./controls.js";

/** No button has the focus at first, so a key that was meant for something else approves nothing. */
export function question({ type, source, prompt, block }, answer) {
  const isTurn = type === "UserInputRequestedEvent";
  const words = block ? "Or say what to change" : "Your answer";
  const text = h("input", { "aria-label": words, placeholder: words, autocomplete: "off" });
  const send = button("Send", () => (block && !text.value.trim()) || answer(text.value), {
    kind: block ? "" : "primary",
  });
  text.addEventListener(
    "keydown",
    ({ key, isComposing }) => key === "Enter" && !isComposing && send.click(),
  );
  const choices = block && [
    button("Run it", () => answer("yes"), { kind: "primary", symbol: "play" }),
    button("Decline", () => answer("no")),
  ];
  return h(
    "section.question",
    { "aria-labelledby": "question", tabindex: -1 },
    h("h2", { id: "question" }, block ? "Run this code in the sandbox?" : "It is your turn"),
    block
      ? codeBlock(block.code, block.language)
      : isTurn
        ? h("p.hint", `You speak as ${source}.`)
        : h("p", prompt),
    h("div.answers", choices, h("div.typed", text, send)),
  );
}

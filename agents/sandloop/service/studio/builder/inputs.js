// Controls that write straight into a part of a team. What is left empty is left out of it.

import { fill, h } from "../lib/dom.js";
import { button, checkbox, field, select } from "../parts/controls.js";

const PLAIN = { autocomplete: "off", spellcheck: "false" };

/** `type` is one of the keys below. */
export function input(part, [key, type, label, hint], models = []) {
  const value = part[key];
  const writes = (read) => ({
    oninput({ target }) {
      part[key] = target.value.trim() ? read(target.value) : undefined;
    },
  });
  const split = (text) =>
    text
      .split(",")
      .map((it) => it.trim())
      .filter(Boolean);
  const offered = [...new Set([...models, value])].filter(Boolean).map((name) => [name, name]);
  if (type === "switch") {
    const onchange = ({ target }) => (part[key] = target.checked);
    return h("div.whole", checkbox(label, { checked: value, onchange }));
  }
  const control = {
    name: () => h("input", { value, required: true, ...PLAIN, ...writes((it) => it.trim()) }),
    line: () => h("input", { value, autocomplete: "off", ...writes(String) }),
    text: () => h("textarea", { rows: 3, ...writes(String) }, value),
    names: () => h("input", { value: value?.join(", "), ...PLAIN, ...writes(split) }),
    count: () => h("input", { type: "number", min: 1, value, ...writes(Number) }),
    amount: () => h("input", { type: "number", min: 0, step: "any", value, ...writes(Number) }),
    model: () => select([["", "The run's model"], ...offered], value, writes(String)),
  }[type]();
  const labelled = field(label, control, hint);
  labelled.classList.toggle("whole", type === "text" || key === "description");
  return labelled;
}

/**
 * A card for each of `items`, which can be removed and, if `isOrdered`, moved.
 * `card(item, n)` gives its `title`, `mark` and `body`.
 */
export function cardList(items, card, { isOrdered = false } = {}) {
  const node = h("div.list", { tabindex: -1 });

  function draw(focusOn) {
    fill(node, items.map(frame));
    if (focusOn !== undefined)
      (node.children[focusOn]?.querySelector("input, button") ?? node).focus();
  }

  function frame(item, n) {
    const { title, mark, body } = card(item, n);
    const tool = (label, symbol, act, disabled) =>
      button(label, act, { symbol, disabled, kind: "quiet", isBare: true });
    const move = (to) => () => (items.splice(to, 0, ...items.splice(n, 1)), draw(to));
    const tools = h(
      "div.actions",
      isOrdered && tool("Move up", "up", move(n - 1), n === 0),
      isOrdered && tool("Move down", "down", move(n + 1), n === items.length - 1),
      tool("Remove", "trash", () => (items.splice(n, 1), draw(Math.max(n - 1, 0)))),
    );
    return h(
      "div.card",
      { role: "group", "aria-label": `${title} ${n + 1}` },
      h("header", mark, h("h3", title), tools),
      body,
    );
  }

  draw();
  return {
    node,
    add(item) {
      draw(items.push(item) - 1);
      node.lastChild.querySelector("input")?.focus();
    },
  };
}

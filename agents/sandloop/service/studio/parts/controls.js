// Buttons, labelled fields and status marks.

import { h, uniqueId } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { toast } from "./overlays.js";

/** While `action` is under way it takes no second click. If that fails, the user is told. */
export function button(label, action, { kind = "", symbol, isBare = false, ...attributes } = {}) {
  async function onclick() {
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(error.message, "bad");
    } finally {
      element.ariaBusy = null;
    }
  }
  const element = h(
    ["button.button", kind, isBare && "bare"].filter(Boolean).join("."),
    {
      type: "button",
      onclick,
      ...(isBare && { "aria-label": label, title: label }),
      ...attributes,
    },
    symbol && icon(symbol),
    !isBare && h("span", label),
  );
  return element;
}

export const link = (label, href, { kind, symbol } = {}) =>
  h(kind ? `a.button.${kind}` : "a.button", { href }, symbol && icon(symbol), h("span", label));

export function copyButton(label, text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return (
    navigator.clipboard && button(label, copy, { symbol: "copy", kind: "quiet", isBare: true })
  );
}

export function field(label, control, hint) {
  control.id ||= uniqueId();
  const help = hint && h("p.hint", { id: uniqueId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

export function checkbox(label, attributes, hint) {
  const words = h("span", label, hint && h("span.hint", hint));
  return h("label.checkbox", h("input", { type: "checkbox", ...attributes }), words);
}

/** Each choice is a value and its label. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

const HUES = 6;
const MARKS = {
  verified: ["good", "shield"],
  finished: ["good", "check"],
  failed: ["bad", "close"],
  interrupted: ["warn", "pause"],
  waiting: ["warn", "clock"],
};

/** The `nth` member's initial, in a colour of its own. */
export const avatar = (name, nth) =>
  h(`span.avatar.hue${nth % HUES}`, { "aria-hidden": "true" }, [...name][0]);

export const spinner = () => h("span.spinner", { "aria-hidden": "true" });

export function statusBadge(status) {
  const [tone, symbol] = MARKS[status] ?? ["busy"];
  return h(`span.badge.${tone}`, symbol ? icon(symbol) : spinner(), capital(status));
}

export const statusDot = (status) =>
  h(`span.dot.${MARKS[status]?.[0] ?? "busy"}`, {
    role: "img",
    "aria-label": status,
    title: status,
  });

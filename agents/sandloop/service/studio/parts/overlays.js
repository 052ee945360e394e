// What lies over the page: brief messages, and dialogs.

import { h, uniqueId } from "../lib/dom.js";
import { spans } from "../lib/markdown.js";

export const toasts = h("div.toasts", { role: "status", popover: "manual" });

export function toast(message, tone = "plain") {
  const element = toasts.appendChild(h(`div.toast.${tone}`, spans(message)));
  for (const isShown of [false, true]) toasts.togglePopover(isShown); // Above any open dialog.
  setTimeout(() => element.remove(), tone === "bad" ? 8000 : 2500);
}

/** Resolves to the value of the button that closes it, or to "" on Escape or a click outside. */
export function dialog(title, content, choices, { isWide = false } = {}) {
  const id = uniqueId();
  const element = h(
    isWide ? "dialog.wide" : "dialog",
    { "aria-labelledby": id, onclick: ({ target }) => target === element && element.close() },
    h("form", { method: "dialog" }, h("h2", { id }, title), content, h("div.actions", choices)),
  );
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue);
    });
  });
}

export async function confirmDeletion(title, consequence) {
  const choices = [
    h("button.button", "Keep"),
    h("button.button.danger", { value: "yes" }, "Delete"),
  ];
  return (await dialog(title, h("p", consequence), choices)) === "yes";
}

// What is shown when there is nothing, or something went wrong.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { spans } from "../lib/markdown.js";
import { button, link } from "./controls.js";

export const empty = (symbol, title, advice, ...actions) =>
  h("div.empty", h("div.emblem", icon(symbol)), h("h2", title), h("p", spans(advice)), actions);

export function callout(tone, message) {
  const mark = icon(tone === "plain" ? "info" : "alert");
  return h(
    `div.callout.${tone}`,
    { role: tone === "bad" && "alert" },
    mark,
    h("p", spans(message)),
  );
}

/** A whole view. */
export function failure(error, retry) {
  const isMissing = error.status === 404;
  const title = isMissing ? "Nothing here" : "That did not work";
  const advice = isMissing
    ? "It may have been deleted, or the address may be wrong."
    : error.message;
  const way = isMissing ? link("Start a task", "#/") : button("Try again", retry);
  return { title, node: h("div.centred", { role: "alert" }, empty("alert", title, advice, way)) };
}

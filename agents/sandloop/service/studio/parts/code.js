// Code, what it printed, and replies that hold code.

import { h } from "../lib/dom.js";
import { highlight } from "../lib/highlight.js";
import { markdown } from "../lib/markdown.js";
import { copyButton } from "./controls.js";

const LONGEST_OUTPUT = 40_000;

export function codeBlock(code, language) {
  const text = code.trimEnd();
  return h(
    "div.code",
    h("header", h("span", language || "text"), copyButton("Copy the code", text)),
    h("pre", { tabindex: 0 }, h("code", highlight(text, language))),
  );
}

export const prose = (text) => markdown(text, codeBlock);

/** Its start and its end, if it is long. */
export function output(text) {
  const half = LONGEST_OUTPUT / 2;
  const extra = text.length - LONGEST_OUTPUT;
  const gap = `\n[${extra.toLocaleString("en")} characters are left out]\n`;
  const shown = extra > 0 ? text.slice(0, half) + gap + text.slice(-half) : text;
  return text.trim() && h("pre.output", { tabindex: 0 }, h("samp", shown.trimEnd()));
}

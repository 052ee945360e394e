// What came of running something: its output, its charts and its files.

import { runFile } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { download, pictureAddress, pictureType } from "../lib/files.js";
import { capital, duration } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { output } from "./code.js";
import { button, spinner } from "./controls.js";
import { dialog } from "./overlays.js";

const MOST_FILES = 12;
const SHORT_ERROR = 8;

/** `tone` is good, bad, warn, or busy while it goes on. */
export function outcome(tone, label, ...content) {
  const mark =
    tone === "busy" ? spinner() : icon({ good: "check", bad: "close", warn: "pause" }[tone]);
  return h(`div.outcome.${tone}`, h("header", mark, h("span", label)), content);
}

/** A long traceback is folded away: the line that matters comes with the report on it. */
function printed({ status, output: text, notes }) {
  const isFolded = status === "error" && text.split("\n", SHORT_ERROR + 1).length > SHORT_ERROR;
  const shown = isFolded
    ? h("details", h("summary", "All of its output"), output(text))
    : output(text);
  return [shown, notes.map((note) => h("p.hint", note))];
}

export function execution({ result, pictures }, run) {
  const isOk = result.status === "ok";
  const label = isOk
    ? `Ran in ${duration(result.duration)}`
    : `${capital(result.status.replaceAll("_", " "))}, exit code ${result.exit_code}`;
  const files = result.files.slice(0, MOST_FILES);
  const drawn = result.files.filter(pictureType).slice(0, MOST_FILES);
  const others = files.filter((name) => !drawn.includes(name));
  const rest = result.files.length - drawn.length - others.length;
  return outcome(
    isOk ? "good" : "bad",
    label,
    printed(result),
    drawn.map((name) => figure(run, name, Object.hasOwn(pictures, name) && pictures[name])),
    h(
      "div.chips",
      others.map((name) => fileButton(run, name)),
      rest > 0 && h("small", `and ${rest} more`),
    ),
  );
}

export const check = ({ command, passed, problem, result }) =>
  outcome(
    passed ? "good" : "bad",
    `Check ${passed ? "passed" : "failed"}: ${command}`,
    printed(result),
    problem && h("p.hint", problem),
  );

const saver = (run, name) => () => download(runFile(run, name), name);

const fileButton = (run, name) =>
  button(name, saver(run, name), {
    symbol: "download",
    kind: "chip",
    "aria-label": `Download ${name}`,
  });

/** A picture that the event does not hold is fetched, as it is now. */
function figure(run, name, stored) {
  const save = button(`Download ${name}`, saver(run, name), {
    symbol: "download",
    kind: "quiet",
    isBare: true,
  });
  const frame = h("div");

  function show(src) {
    const image = () => h("img", { src, alt: name, onerror: () => fill(frame) });
    const enlarge = () => dialog(name, image(), h("button.button", "Close"), { isWide: true });
    if (src)
      fill(
        frame,
        h("button.picture", { type: "button", onclick: enlarge, title: "Enlarge" }, image()),
      );
  }

  if (stored) show(`data:${pictureType(name)};base64,${stored}`);
  else pictureAddress(runFile(run, name), name).then(show, () => {});
  return h("figure", frame, h("figcaption", h("span", name), save));
}

// Where a task or a follow-up is typed, and files are dropped.

import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button } from "./controls.js";
import { callout } from "./states.js";

/**
 * `onSend(text, files)` may fail, and then what was typed stays. `tools` go beside the paper clip,
 * and `panel` below them.
 */
export function composer({ label, placeholder, sendLabel, server, signal, onSend, tools, panel }) {
  const files = new Map();
  const text = h("textarea", {
    "aria-label": label,
    placeholder,
    rows: 1,
    onkeydown,
    oninput: draw,
    onpaste,
  });
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: onPicked });
  const attach = button("Attach files", () => picker.click(), { symbol: "clip", kind: "quiet" });
  const send = h("button.button.primary", h("span", sendLabel), icon("send"));
  const chips = h("ul.chips", { "aria-label": "Attached files" });
  const problem = h("div");
  const box = h("div.box", chips, text, h("div.tools", attach, tools, send), panel, picker);
  const node = h("form.composer", { onsubmit }, problem, box);
  let isOpen = true;

  function draw() {
    send.disabled = !isOpen || !text.value.trim();
    text.style.height = "auto";
    if (text.value) text.style.height = `${text.scrollHeight}px`;
  }

  function drawFiles() {
    const chip = ({ name, size: bytes }) => {
      const remove = () => (files.delete(name), drawFiles(), text.focus());
      const cross = button(`Remove ${name}`, remove, {
        symbol: "close",
        kind: "quiet",
        isBare: true,
      });
      return h("li.chip", icon("file"), h("span", name), h("small", size(bytes)), cross);
    };
    fill(chips, [...files.values()].map(chip));
  }

  function add(added) {
    const most = server.capacity.max_upload;
    const all = new Map([...files, ...[...added].map((file) => [file.name, file])]);
    if ([...all.values()].reduce((sum, file) => sum + file.size, 0) > most) {
      return fill(
        problem,
        callout("bad", `This server takes up to ${size(most)} of files at a time.`),
      );
    }
    for (const [name, file] of all) files.set(name, file);
    fill(problem);
    drawFiles();
  }

  function onPicked() {
    add(picker.files);
    picker.value = "";
  }

  function onpaste({ clipboardData }) {
    if (!clipboardData.types.includes("text/plain")) add(clipboardData.files);
  }

  function onDrag(event) {
    const { type, dataTransfer } = event;
    if (!dataTransfer.types.includes("Files")) return;
    box.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    const hasFolder = [...dataTransfer.items].some((it) => it.webkitGetAsEntry()?.isDirectory);
    if (hasFolder)
      fill(
        problem,
        callout("bad", "A folder cannot be attached. Drop its files, or a zip file of it."),
      );
    else add(dataTransfer.files);
  }

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    node.requestSubmit();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (send.disabled || send.ariaBusy) return;
    send.ariaBusy = "true";
    fill(problem);
    try {
      await onSend(text.value, [...files.values()]);
      text.value = "";
      files.clear();
      drawFiles();
    } catch (error) {
      fill(problem, callout("bad", error.message));
    }
    send.ariaBusy = null;
    draw();
  }

  for (const kind of ["dragover", "dragleave", "drop"]) addEventListener(kind, onDrag, { signal });
  draw();
  return {
    node,
    text,
    write(words) {
      text.value = words;
      text.focus();
      draw();
    },
    /** While it is closed, one can type and not send. */
    setOpen(value) {
      isOpen = value;
      draw();
    },
  };
}

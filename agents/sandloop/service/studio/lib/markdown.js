// The Markdown that models write, as elements. Tags, links and pictures stay as they were written:
// a link that a model made could carry a user's data away.

import { h } from "./dom.js";

const FENCE = /^(\s*)(`{3,}|~{3,})\s*([\w+#-]*)[^`]{0,200}$/;
const HEADING = /^ {0,3}(#{1,6})\s(.*)/;
const RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,})\s*$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^ {0,3}(?:[-*+]|(\d{1,9})[.)]) +/;
const TABLE_RULE = /^(?=.*\|)[ |:]*-[-| :]*$/;
const SPAN =
  /`([^`]+)`|\*\*(?=\S)([^]{1,1000}?)\*\*|(?<![\w*])([*_])(?=\S)([^*_]{1,500})(?<=\S)\3(?![\w*])/g;
const DEEPEST = 8;
const LONGEST = 200_000;

/** `showCode(code, language)` makes the element for a fenced block, which may still be open. */
export function markdown(text, showCode) {
  if (text.length > LONGEST) return [h("p", text)];
  return blocks(text.split(/\r?\n/), showCode, 0);
}

function blocks(lines, showCode, depth) {
  if (depth > DEEPEST) return [h("p", lines.join("\n"))];
  const nested = (inner) => blocks(inner, showCode, depth + 1);
  const found = [];
  let at = 0;

  function take(belongs) {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  }

  function fenced([, indent, mark, language]) {
    at++;
    const code = take((line) => !(line.trim().startsWith(mark) && /^[`~]+$/.test(line.trim())));
    at++;
    const flush = code.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
    return showCode(flush.join("\n"), language);
  }

  function list([, start]) {
    const items = [];
    for (let item; (item = ITEM.exec(lines[at] ?? "")) && !item[1] === !start; ) {
      const indent = new RegExp(`^ {1,${item[0].length}}`);
      const first = lines[at++].slice(item[0].length);
      const rest = take((line) => !line.trim() || line.startsWith("  "));
      items.push(h("li", nested([first, ...rest.map((line) => line.replace(indent, ""))])));
    }
    return start ? h("ol", { start }, items) : h("ul", items);
  }

  const isTable = () =>
    lines[at].includes("|") && TABLE_RULE.test(lines[at + 1]?.slice(0, 2000) ?? "");
  const isProse = (line) =>
    line.trim() && !isTable() && ![FENCE, HEADING, RULE, QUOTE, ITEM].some((it) => it.test(line));

  function block(line) {
    let match;
    if ((match = FENCE.exec(line))) return fenced(match);
    if (QUOTE.test(line)) {
      return h(
        "blockquote",
        nested(take((it) => QUOTE.test(it)).map((it) => it.replace(QUOTE, ""))),
      );
    }
    if ((match = ITEM.exec(line))) return list(match);
    if (isTable()) return table(take((it) => it.includes("|")));
    if (isProse(line)) return h("p", spans(take(isProse).join("\n")));
    at++;
    if ((match = HEADING.exec(line))) return h(match[1].length < 3 ? "h3" : "h4", spans(match[2]));
    return line.trim() && h("hr");
  }

  while (at < lines.length) found.push(block(lines[at]));
  return found;
}

function table(lines) {
  const [head, rule, ...body] = lines.map((line) =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split("|"),
  );
  const aligned = (n) => (rule[n]?.trim().endsWith(":") ? ".number" : "");
  const row = (tag) => (cells) =>
    h(
      "tr",
      cells.map((it, n) => h(tag + aligned(n), spans(it.trim()))),
    );
  const whole = h("table", h("thead", row("th")(head)), h("tbody", body.map(row("td"))));
  return h("div.scrolls", { tabindex: 0 }, whole);
}

/** Code, bold and italic within a line. */
export function spans(text) {
  const parts = [];
  let done = 0;
  for (const { 0: whole, 1: code, 2: bold, 4: italic, index } of text.matchAll(SPAN)) {
    const span = code ? h("code", code) : bold ? h("strong", spans(bold)) : h("em", italic);
    parts.push(text.slice(done, index), span);
    done = index + whole.length;
  }
  return [...parts, text.slice(done)];
}

// Colours for code. Every pattern is linear, and one that goes wrong only miscolours.

import { h } from "./dom.js";

const LONGEST = 50_000;
const QUOTED = String.raw`"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?`;

function grammar({ comment, string, keywords }) {
  const pattern = String.raw`(?<comment>${comment})|(?<string>${string})|(?<number>\b\d[\w.]*)|[A-Za-z_]\w*`;
  return { pattern: new RegExp(pattern, "g"), keywords: new Set(keywords.split(/\s+/)) };
}

const python = grammar({
  comment: "#.*",
  string: String.raw`(?:\b[rbfRBF]{1,2})?(?:"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${QUOTED})`,
  keywords: `False None True and as assert async await break class continue def del elif else except
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`,
});
const shell = grammar({
  comment: String.raw`(?<!\S)#.*`,
  string: QUOTED,
  keywords: "case do done elif else esac export fi for function if in then until while",
});
const javascript = grammar({
  comment: String.raw`//.*|/\*[^]*?(?:\*/|$)`,
  string: `${QUOTED}|\`[^\`]*\`?`,
  keywords: `async await break case catch class const continue default else export false finally for
    function if import in let new null of return switch throw true try typeof undefined var while`,
});
const GRAMMARS = new Map([
  ...["python", "py", "python3"].map((name) => [name, python]),
  ...["sh", "bash", "shell"].map((name) => [name, shell]),
  ...["javascript", "js", "json"].map((name) => [name, javascript]),
]);

/** Text and spans that together spell `code`. */
export function highlight(code, language) {
  const rules = GRAMMARS.get(language.toLowerCase());
  if (!rules || code.length > LONGEST) return [code];
  const parts = [];
  let done = 0;
  for (const { 0: text, index, groups } of code.matchAll(rules.pattern)) {
    const end = index + text.length;
    const ofAWord = rules.keywords.has(text) ? "keyword" : code[end] === "(" && "call";
    const kind = Object.keys(groups).find((name) => groups[name]) ?? ofAWord;
    if (!kind) continue;
    parts.push(code.slice(done, index), h(`span.${kind}`, text));
    done = end;
  }
  return [...parts, code.slice(done)];
}

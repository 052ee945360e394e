// What a frame shows, as text in which each control has a number, counted from `first`.
(first) => {
  const MOST_CHARACTERS = 8000;
  const CONTROL = `a[href], button, input:not([type=hidden]), select, textarea, summary, [onclick],
    [contenteditable=""], [contenteditable=true], [role=button], [role=link], [role=tab],
    [role=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch], [role=textbox]`;
  const controls = [];
  let text = "";

  const brief = (words) => (words ?? "").replace(/\s+/g, " ").trim().slice(0, 120);
  const isInView = (box) =>
    box.width > 0 && box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

  function describe(element) {
    const isField = element.matches("input, textarea, select");
    const kind = element.role ?? { A: "link", INPUT: `${element.type} input` }[element.tagName];
    const label = element.ariaLabel || element.labels?.[0]?.innerText || (!isField && element.innerText)
      || element.placeholder || element.title || element.querySelector("img")?.alt || element.name;
    let state = "";
    if (element.matches("[type=checkbox], [type=radio]")) state = element.checked ? " checked" : "";
    else if (isField && element.value && element.type !== "password") state = ` = "${brief(element.value)}"`;
    if (element.options) state += ` of ${[...element.options].slice(0, 20).map((it) => brief(it.label)).join(", ")}`;
    return `${kind ?? element.tagName.toLowerCase()} "${brief(label)}"${state}${element.disabled ? " disabled" : ""}`;
  }

  // Of a text that runs past the window, the share that lies within it.
  function visiblePart(node) {
    const range = new Range();
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    if (!isInView(box)) return "";
    const at = (y) => Math.round((node.length * Math.min(Math.max(y - box.top, 0), box.height)) / box.height);
    return box.height > innerHeight ? node.data.slice(at(-100), at(innerHeight + 100)) : node.data;
  }

  function visit(node, style) {
    if (text.length > MOST_CHARACTERS) return;
    if (node.nodeType === Node.TEXT_NODE) {
      const words = style.visibility === "visible" ? visiblePart(node) : "";
      text += style.whiteSpace.startsWith("pre") ? words : words.replace(/\s+/g, " ");
      return;
    }
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    style = getComputedStyle(node);
    if (style.display !== "contents" && !node.checkVisibility()) return;
    const isHere = () => isShown(node) && isInView(node.getBoundingClientRect());
    if (node.matches(CONTROL) && isHere()) {
      text += ` [${first + controls.push(node) - 1}: ${describe(node)}] `;
      if (node.matches("input, textarea, select") || (node.innerText ?? "").length <= 120) return;
    }
    if (node.alt && isHere()) text += ` (picture: ${brief(node.alt)}) `;
    const isInline = /^(inline|contents)/.test(style.display) && node.tagName !== "BR";
    const edge = style.display === "table-cell" ? "\t" : isInline ? "" : "\n";
    text += edge;
    const slotted = node.assignedNodes?.();
    for (const child of slotted?.length ? slotted : (node.shadowRoot ?? node).childNodes) visit(child, style);
    if (edge === "\n" && !text.endsWith("\n")) text += edge;
    text = text.endsWith("\n\n") ? text.slice(0, -1) : text;
  }

  visit(document.body ?? document.documentElement ?? document);
  const height = Math.max(document.documentElement?.scrollHeight ?? 0, innerHeight);
  return { text, controls, above: scrollY / height, below: 1 - (scrollY + innerHeight) / height };
}

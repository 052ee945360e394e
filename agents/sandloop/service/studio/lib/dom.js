// Building the page. A string only ever becomes a text node or an attribute's value.

const COLOUR = /\x1b\[[0-9;]*m/g;
const HIDDEN = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text with nothing in it that hides or reorders what a person reads before approving it. */
export function inert(text) {
  return String(text).replace(COLOUR, "").replace(/\r\n?/g, "\n").replace(HIDDEN, "\ufffd");
}

/**
 * An element. `name` may end in its classes, as in `p.note`. An object that comes first has its
 * attributes and `on…` listeners. Children may be nested in arrays, and false or null for none.
 */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, inert(value));
  }
  return fill(element, children);
}

/** Replace an element's children, given as for `h`. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) fragment.append(child instanceof Node ? child : inert(child));
  }
  element.replaceChildren(fragment);
  return element;
}

/** A function that calls `draw` before the next paint, however often it is called until then. */
export function oncePerFrame(draw) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
}

let lastId = 0;
export const uniqueId = () => `id${++lastId}`;

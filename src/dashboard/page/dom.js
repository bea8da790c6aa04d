// Building elements, and bringing the page up to date in place.
//
// A string is always a text node. Nothing here parses HTML, and the server's policy forbids it.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */
/** @typedef {{ [name: string]: string | number | boolean | null | (() => void) }} Attributes */

/**
 * @param {string} selector A tag and its classes, such as `p.muted`.
 * @param {Attributes | null} [attributes] A function is the element's `onclick`.
 * @param {Child[]} children
 */
export function h(selector, attributes, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

/** @type {(selector: string, attributes?: Attributes | null, ...children: Child[]) => SVGElement} */
export function svg(selector, attributes, ...children) {
  const [tag = "", ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(element, classes, attributes, children);
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {string[]} classes
 * @param {Attributes | null | undefined} attributes
 * @param {Child[]} children
 */
function fill(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.onclick = value;
    else if (value !== null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat(2)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(String(child));
  }
  return element;
}

/** @type {WeakMap<Node, () => Node>} */
const builders = new WeakMap();

/**
 * A part that never changes while its key stays, such as a long diff. It is built only when it
 * first comes onto the page, and later updates pass over it.
 * @type {(key: string, build: () => Node) => HTMLElement}
 */
export function once(key, build) {
  const element = h("div.once", { "data-key": key });
  builders.set(element, build);
  return element;
}

/** @type {(old: Element, fresh: Element) => void} */
export function patch(old, fresh) {
  patchChildren(old, fresh);
  for (const element of old.querySelectorAll(".once:empty")) {
    element.append(builders.get(element)?.() ?? "");
  }
}

/**
 * Gives `old` the children of `fresh`. Nodes that stay keep their focus, selection and scroll. One
 * with a `data-key` is never made into another, so a button cannot change its meaning under a key.
 * @param {Node} old
 * @param {Node} fresh
 */
function patchChildren(old, fresh) {
  const want = [...fresh.childNodes];
  const keys = new Set(want.map(key));
  for (const node of [...old.childNodes]) if (key(node) && !keys.has(key(node))) node.remove();
  want.forEach((next, index) => {
    const node = old.childNodes[index];
    if (!node) old.appendChild(next);
    else if (key(node) !== key(next)) node.before(next);
    else if (node.nodeName !== next.nodeName) node.replaceWith(next);
    else if (node instanceof Element && next instanceof Element) patchElement(node, next);
    else if (node.nodeValue !== next.nodeValue) node.nodeValue = next.nodeValue;
  });
  for (const extra of [...old.childNodes].slice(want.length)) extra.remove();
}

/** @param {Node} node */
const key = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/** Notes where the focus is. What it returns puts a lost focus back, or as near as can still be. */
export function markFocus() {
  /** @type {HTMLElement[]} */
  const path = [];
  for (let at = document.activeElement; at && at !== document.body; at = at.parentElement) {
    if (at instanceof HTMLElement) path.push(at);
  }
  return () => {
    const nearest = path.find((element) => element.checkVisibility());
    const active = document.activeElement;
    if (!nearest || (active !== document.body && active?.checkVisibility())) return;
    if (nearest.tabIndex < 0) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  };
}

/** @type {(old: Element, fresh: Element) => void} */
function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    const holdsFocus = name === "tabindex" && old === document.activeElement;
    if (!fresh.hasAttribute(name) && !holdsFocus) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
  if (!builders.has(fresh)) patchChildren(old, fresh);
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

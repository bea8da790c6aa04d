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

/**
 * Gives `old` the children of `fresh`. Nodes that stay keep their focus, selection and scroll.
 * @param {Node} old
 * @param {Node} fresh
 */
export function patch(old, fresh) {
  const [have, want] = [[...old.childNodes], [...fresh.childNodes]];
  for (const extra of have.slice(want.length)) extra.remove();
  want.forEach((next, index) => {
    const node = have[index];
    if (!node) old.appendChild(next);
    else if (node.nodeName !== next.nodeName) node.replaceWith(next);
    else if (node instanceof Element && next instanceof Element) patchElement(node, next);
    else if (node.nodeValue !== next.nodeValue) node.nodeValue = next.nodeValue;
  });
}

/** @type {(old: Element, fresh: Element) => void} */
function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
  patch(old, fresh);
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

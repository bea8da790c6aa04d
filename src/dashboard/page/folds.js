// What a person has folded and unfolded. It outlasts every update of the page.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { redraw } from "./updates.js";

/** @type {Map<string, boolean>} */
const unfolded = new Map();

export const forgetFolds = () => unfolded.clear();

/** @type {(key: string, atFirst?: boolean) => boolean} */
export const isUnfolded = (key, atFirst = false) => unfolded.get(key) ?? atFirst;

/** @type {(key: string, isOpen: boolean) => void} */
export function setUnfolded(key, isOpen) {
  unfolded.set(key, isOpen);
  redraw();
}

/** @type {(name: import("./dom.js").Child, key: string, atFirst?: boolean) => HTMLElement} */
export function foldButton(name, key, atFirst) {
  const isOpen = isUnfolded(key, atFirst);
  const onclick = () => setUnfolded(key, !isOpen);
  const attributes = { type: "button", "aria-expanded": isOpen, onclick };
  return h("button.fold", attributes, icon("chevron"), name);
}

/**
 * The start of a long text, with a button for the rest. A box that scrolls gives no sign of that
 * on a phone.
 * @type {(key: string, text: string, draw: (text: string) => HTMLElement) => HTMLElement}
 */
export function shortened(key, text, draw) {
  const start = [...text.split("\n", 8).join("\n")].slice(0, 480).join("");
  if (start === text) return h("div", null, draw(text));
  const isOpen = isUnfolded(key);
  const button = foldButton(isOpen ? "Show less" : "Show all", key);
  return h("div", null, draw(isOpen ? text : `${start.trimEnd()}…`), button);
}

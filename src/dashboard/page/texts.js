// Logs and diffs. They never change, so each is fetched once, when it is first shown.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { request } from "./token.js";
import { redraw } from "./updates.js";

/** @type {Map<string, { text: string, state: "loading" | "loaded" | "refused" | "unreached" }>} */
const fetched = new Map();

export const forgetTexts = () => fetched.clear();

/** The server is back, so what could not be fetched is asked for again. */
export function retryTexts() {
  for (const [url, { state }] of fetched) if (state === "unreached") fetched.delete(url);
}

/** @type {(url: string, draw: (text: string) => HTMLElement) => HTMLElement} */
export function show(url, draw) {
  const known = fetched.get(url);
  if (!known) {
    fetched.set(url, { text: "Loading…", state: "loading" });
    void load(url);
    return show(url, draw);
  }
  return known.state === "loaded" ? draw(known.text) : h("p.muted", null, sentence(known.text));
}

/** @param {string} url */
async function load(url) {
  try {
    const response = await request(url);
    fetched.set(url, { text: await response.text(), state: response.ok ? "loaded" : "refused" });
  } catch {
    fetched.set(url, { text: "This appears once the dashboard is back.", state: "unreached" });
  }
  redraw();
}

/** @param {string} url */
export function log(url) {
  return show(url, (text) => h("pre.log", { tabindex: 0 }, text || "The check printed nothing."));
}

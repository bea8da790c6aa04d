// Lines of code, alone or as a diff. They wrap, so nothing hides behind a scroll bar.

/** @import { Line, Word } from "./api.js" */

import { h } from "./dom.js";

const BLOCK_ROWS = 60;

/** @type {Record<string, string>} */
const TAGS = { "+": "ins", "-": "del" };

/**
 * A row of a diff. The style sheet draws its number, so that a copy of the text has none.
 * @type {(sign: string, words: Word[], number?: number | null) => HTMLElement}
 */
export function row(sign, words, number = null) {
  const content = words.map(({ text, is_changed }) => (is_changed ? h("mark", null, text) : text));
  return h(TAGS[sign] ?? "span", { "data-number": number }, sign, content);
}

/** @param {string} text */
export const gap = (text) => h("span.gap", null, text);

/**
 * @param {HTMLElement[]} rows
 * @param {string} look
 * @param {boolean} [isLazy] The browser lays out only the blocks of rows that are near the screen.
 */
export function listing(rows, look, isLazy = false) {
  const blocks = [];
  for (let start = 0; start < rows.length; start += BLOCK_ROWS) {
    const block = h("div", null, rows.slice(start, start + BLOCK_ROWS));
    if (isLazy) {
      block.style.contentVisibility = "auto";
      block.style.containIntrinsicBlockSize = `auto ${block.childElementCount}lh`;
    }
    blocks.push(block);
  }
  return h(`pre.code.${look}`, null, blocks);
}

/** @type {(lines: string[], firstNumber: number) => HTMLElement} */
export function source(lines, firstNumber) {
  const rows = lines.map((text, index) =>
    h("span", { "data-number": firstNumber > 0 ? firstNumber + index : null }, text),
  );
  return listing(rows, "numbered");
}

/** @param {Line[]} lines */
export function wordDiff(lines) {
  const rows = lines.map(({ sign, words }) => (sign === "…" ? gap("…") : row(sign, words)));
  return listing(rows, "signed");
}

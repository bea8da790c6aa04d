// What was counted at each pass. It is laid out in percentages, so it fits any width.

/** @import { Pass, Series } from "./api.js" */

import { h, svg } from "./dom.js";
import { icon } from "./icons.js";
import { status, tone } from "./parts.js";

/** @typedef {{ pass: Pass, value: number | null, x: number, y: number }} Point */

const [TOP, BOTTOM] = [16, 88];
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

/**
 * Green checks that the guard or the checker objected to are no success.
 * @param {Pass} pass
 */
export const verdict = (pass) => (pass.outcome === "pass" && pass.doubt ? "warning" : pass.outcome);

/** @type {(series: Series, passes: Pass[]) => HTMLElement} */
export function chart({ unit, check, is_count, values }, passes) {
  const known = values.filter((value) => value !== null);
  const low = is_count ? 0 : Math.min(...known);
  const high = Math.max(...known, is_count ? 1 : low);
  /** @param {number} value */
  const level = (value) => BOTTOM - (BOTTOM - TOP) * ((value - low) / (high - low || 1));
  const points = passes.map((pass, index) => {
    const value = values[index] ?? null;
    return { pass, value, x: ((index + 0.5) / passes.length) * 100, y: level(value ?? low) };
  });

  const counted = points.filter((point) => point.value !== null);
  const line = counted.map(({ x, y }) => `${x},${y}`).join(" ");
  const area = `${counted[0]?.x ?? 0},${BOTTOM} ${line} ${counted.at(-1)?.x ?? 0},${BOTTOM}`;
  const step = Math.ceil(passes.length / (innerWidth < 640 ? 4 : 9));
  const marks = points.map((point, index) => mark(point, (passes.length - 1 - index) % step === 0));
  const axis = [...new Set([low, high])].map((value) => {
    const y = `${level(value)}%`;
    const label = svg("text.axis", { x: -8, y, dy: 4 }, SHORT.format(value));
    return svg("g", null, svg("line", { x1: 0, x2: "100%", y1: y, y2: y }), label);
  });
  const spoken = points.map(({ pass, value }) => `${pass.name}: ${value ?? "not counted"}`);
  const plot = svg(
    "svg.plot",
    { role: "img", "aria-label": spoken.join(", ") },
    axis,
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("polygon", { points: area }),
      svg("polyline", { points: line }),
    ),
    marks,
  );
  const legend = [...new Set(passes.map(verdict))].map((word) => status(word));
  const caption = h("b", null, check ? `${unit}, in ${check}` : unit);
  return h("figure.panel.chart", null, h("figcaption", null, caption, legend), plot);
}

/** @type {(point: Point, isLabelled: boolean) => SVGElement} */
function mark({ pass, value, x, y }, isLabelled) {
  const shade = tone(verdict(pass));
  const shape = icon(shade);
  for (const [name, size] of Object.entries({ x: -9, y: -9, width: 18, height: 18 })) {
    shape.setAttribute(name, String(size));
  }
  const label = value === null ? "no count" : SHORT.format(value);
  const text = svg(value === null ? "text" : "text.value", { y: -15 }, label);
  const drawn = isLabelled
    ? [svg("circle", { r: 10 }), shape, text]
    : svg("circle.dot", { r: 2.5 });
  return svg(
    "g",
    null,
    svg("title", null, `${pass.name}: ${pass.outcome}, ${label}`),
    svg(`svg.mark.${shade}`, { x: `${x}%`, y: `${y}%` }, drawn),
    isLabelled && svg("text", { x: `${x}%`, y: "100%", dy: 12 }, shortName(pass)),
  );
}

/** @param {Pass} pass */
function shortName({ name, number }) {
  if (name === "Baseline") return "base";
  return name === "Approval" ? "approval" : number;
}

// The score by pass. It is laid out in percentages, so it fits any width without being measured.

/** @import { Pass } from "./api.js" */

import { h, svg } from "./dom.js";
import { icon } from "./icons.js";
import { status, tone } from "./parts.js";

const MAX_LABELS = 12;
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

/** @param {Pass} pass */
export const passName = (pass) => (pass.index === 0 ? "Baseline" : `Pass ${pass.number}`);

/**
 * Green checks that the guard or the checker objected to are no success.
 * @param {Pass} pass
 */
export const verdict = (pass) => (pass.outcome === "pass" && pass.doubt ? "warning" : pass.outcome);

/** @param {Pass[]} passes */
export function chart(passes) {
  // Where nothing else can be counted, progress is in the number of green checks.
  const hasPoints = passes.some((pass) => pass.score?.points);
  const values = passes.map(({ score }) => score && (hasPoints ? score.points : score.checks));
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const points = passes.map((pass, index) => {
    const value = values[index] ?? null;
    const height = value === null || high === low ? 0.5 : (value - low) / (high - low);
    const y = value === null && known.length > 0 ? 90 : 72 - 56 * height;
    return { pass, value, x: ((index + 0.5) / passes.length) * 100, y };
  });

  const scored = points.filter((point) => point.value !== null);
  const line = scored.map(({ x, y }) => `${x},${y}`).join(" ");
  const area = `${scored[0]?.x ?? 0},100 ${line} ${scored.at(-1)?.x ?? 0},100`;
  const step = Math.ceil(passes.length / MAX_LABELS);
  const marks = points.map((point, index) => mark(point, (passes.length - 1 - index) % step === 0));
  const spoken = points.map(({ pass, value }) => `${passName(pass)}: ${value ?? "no score"}`);
  const plot = svg(
    "svg.plot",
    { role: "img", "aria-label": spoken.join(", ") },
    [16, 44, 72, 100].map((y) => svg("line", { x1: 0, x2: "100%", y1: `${y}%`, y2: `${y}%` })),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("polygon", { points: area }),
      svg("polyline", { points: line }),
    ),
    marks,
  );
  const legend = [...new Set(passes.map(verdict))].map((word) => status(word));
  const caption = h("span.muted", null, explain(passes, known.length > 0, hasPoints));
  return h("figure.panel.chart", null, h("figcaption", null, caption, legend), plot);
}

/** @type {(passes: Pass[], hasScore: boolean, hasPoints: boolean) => string} */
function explain(passes, hasScore, hasPoints) {
  if (hasPoints) return "Tests passing and items done, less findings left";
  if (hasScore) return "Checks passing";
  const isHidden = passes.some((pass) => pass.checks.some((check) => check.is_withheld));
  return isHidden ? "A hidden check keeps the score until the run ends" : "Nothing to count yet";
}

/** @type {(point: { pass: Pass, value: number | null, x: number, y: number }, isLabelled: boolean) => SVGElement} */
function mark({ pass, value, x, y }, isLabelled) {
  const shape = icon(tone(verdict(pass)));
  for (const [name, size] of Object.entries({ x: -9, y: -9, width: 18, height: 18 })) {
    shape.setAttribute(name, String(size));
  }
  const label = value === null ? "no score" : SHORT.format(value || 0);
  return svg(
    "g",
    null,
    svg("title", null, `${passName(pass)}: ${pass.outcome}, ${label}`),
    svg(
      `svg.mark.${tone(verdict(pass))}`,
      { x: `${x}%`, y: `${y}%` },
      svg("circle", { r: 10 }),
      shape,
      isLabelled && svg(value === null ? "text" : "text.value", { y: -15 }, label),
    ),
    isLabelled && svg("text", { x: `${x}%`, y: "100%", dy: 18 }, pass.index ? pass.number : "base"),
  );
}

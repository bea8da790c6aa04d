// Line icons on a grid of 16. Each tone and each role has a shape of its own.

import { svg } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";

/** @type {Record<string, string>} */
const PATHS = {
  good: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  bad: `${RING}M6 6l4 4M10 6l-4 4`,
  ask: "M8 2l6.5 11.5h-13ZM8 6.6v3M8 11.6v0",
  busy: "M14.25 8A6.25 6.25 0 1 1 11.5 2.8M12 .9v2.4H9.6",
  wait: `${RING}M8 4.8V8l2 1.4`,
  pause: `${RING}M6.5 6v4M9.5 6v4`,
  off: `${RING}M5.5 8h5`,
  dead: `${RING}M3.6 12.4l8.8-8.8`,
  dot: "M8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Z",
  theme: "M13.6 9.6A6 6 0 1 1 6.4 2.4a5.2 5.2 0 0 0 7.2 7.2Z",
  chevron: "M6 4l4 4-4 4",

  maker:
    "M4 5h8a2 2 0 0 1 2 2v4.5a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2ZM8 5V2.2M5.8 8.5v1.3M10.2 8.5v1.3",
  coder: "M4.8 5L1.8 8l3 3M11.2 5l3 3-3 3M9.1 3.2l-2.2 9.6",
  architect: "M8 2l6 3-6 3-6-3ZM2 8.2l6 3 6-3M2 11.2l6 3 6-3",
  verifier:
    "M5.5 2h5M6.5 2v4.2L2.8 12.6A1 1 0 0 0 3.7 14h8.6a1 1 0 0 0 .9-1.4L9.5 6.2V2M4.6 10h6.8",
  reviewer: "M7 2.2a4.8 4.8 0 1 0 0 9.6 4.8 4.8 0 0 0 0-9.6ZM10.6 10.6L14 14",
  planner: "M1.8 4l4-1.5 4.4 1.5 4-1.5V12l-4 1.5L5.8 12l-4 1.5ZM5.8 2.5V12M10.2 4v9.5",
  checker: "M8 1.8l5.2 1.9v4c0 3-2.1 5.3-5.2 6.5C4.9 13 2.8 10.7 2.8 7.7v-4ZM5.8 7.8l1.6 1.6 2.8-3",
  monitor: "M1.5 8h3l2-5 3 10 2-5h3",
  merge: "M4.5 2v12M4.5 3.5c0 4 2.5 5.5 6 5.5M12 7.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Z",
  check: "M2.5 4l4 4-4 4M8.5 12h5",
};

/** @param {string} name */
export function icon(name) {
  const path = svg("path", { d: PATHS[name] ?? PATHS.dot ?? "" });
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, path);
}

// Numbers and times, as people read them.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const CLOCK = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  hour: "numeric",
  minute: "2-digit",
});

/** @param {number} number */
export const compact = (number) => COMPACT.format(number);

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** @type {(number: number, one: string, many?: string) => string} */
export const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** How loophook's own messages begin. Any other first word may name a file, a branch or a test. */
const OPENING =
  /^(a|all|an|armed|it|its|no|not|nothing|old|one|only|the|there|these|this|waiting) |^[a-z-]+ after \d+ pass|^tests (run|noticed) /;

/** @param {string} message */
export const sentence = (message) => (OPENING.test(message) ? capital(message) : message);

/** @param {number} millis */
export function span(millis) {
  const seconds = Math.round(millis / 1000);
  /** @type {[number, string][]} */
  const parts =
    seconds < 3600
      ? [
          [Math.floor(seconds / 60), "m"],
          [seconds % 60, "s"],
        ]
      : [
          [Math.floor(seconds / 3600), "h"],
          [Math.floor(seconds / 60) % 60, "m"],
        ];
  const present = parts.filter(([amount]) => amount > 0);
  return present.map((part) => part.join("")).join(" ") || "0s";
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return `${Math.floor(minutes / (24 * 60))} days ago`;
}

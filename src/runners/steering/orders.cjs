// The orders and the report, for the runners of Node.js. orders.rs and report.rs define both.

const fs = require("node:fs");
const path = require("node:path");

/** @typedef {"passed" | "failed" | "skipped"} Outcome */

/** @param {string} file */
function realPath(file) {
  return fs.existsSync(file) ? fs.realpathSync(file) : path.resolve(file);
}

/**
 * The readers go by lines, so a name ends for them where its first line does.
 * @param {string} name
 */
function firstLine(name) {
  return name.replace(/\n.*/s, "").trimEnd();
}

class Orders {
  /** @param {string} folder */
  constructor(folder) {
    /** @type {{only: {path: string}[] | null, without: string[]}} */
    const { only, without } = JSON.parse(fs.readFileSync(path.join(folder, "orders.json"), "utf8"));
    this.folder = folder;
    this.only = only && new Set(only.map((file) => file.path));
    this.without = new Set(without);
  }

  static read() {
    const folder = process.env.LOOPHOOK_STEERING;
    return folder && fs.existsSync(path.join(folder, "orders.json"))
      ? new Orders(folder)
      : undefined;
  }

  /** Reads the orders, and hides them from the programs that this runner's tests will start. */
  static take() {
    const orders = Orders.read();
    if (!orders) return undefined;
    delete process.env.LOOPHOOK_STEERING;
    const preload = / ?--require "(?:[^"\\]|\\.)*javascript[\\/]+javascript\.cjs"/g;
    process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(preload, "");
    if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;
    return orders;
  }

  /** @param {string} file */
  chooses(file) {
    return !this.only || this.only.has(realPath(file));
  }

  /** @param {string} name */
  leavesOut(name) {
    return this.without.has(firstLine(name));
  }
}

// Tests that share the runner's process may replace these with mocks.
const { writeSync } = fs;
const { stringify } = JSON;

class Report {
  /** @param {Orders} orders */
  constructor(orders) {
    const name = `node-${process.hrtime.bigint()}-${process.pid}.jsonl`;
    this.orders = orders;
    this.descriptor = fs.openSync(path.join(orders.folder, "reports", name), "a");
  }

  /**
   * @param {string} name
   * @param {string | undefined} file
   * @param {Outcome} outcome
   */
  test(name, file, outcome) {
    if (outcome === "skipped" && this.orders.leavesOut(name)) return;
    this.write({ event: "test", name: firstLine(name), file: file && realPath(file), outcome });
  }

  /** @param {string} name */
  unloaded(name) {
    this.write({ event: "unloaded", name });
  }

  end() {
    this.write({ event: "end" });
  }

  /** @param {Record<string, string | undefined>} line */
  write(line) {
    // Half of a surrogate pair is no text to the reader of the report. A terminal shows U+FFFD.
    const mend = (/** @type {string} */ _key, /** @type {unknown} */ value) =>
      typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value;
    writeSync(this.descriptor, `${stringify(line, mend)}\n`);
  }
}

/**
 * Ends the report, and overrides the exit status that the runner chooses for its results.
 * @param {Report} report
 */
function finishWithSuccess(report) {
  report.end();
  let hasCrashed = false;
  process.on("uncaughtExceptionMonitor", () => {
    hasCrashed = true;
  });
  process.on("exit", () => {
    if (!hasCrashed) process.exitCode = 0;
  });
}

/**
 * Names the running test, or none, to the probes of this process and of those that it starts.
 * @param {string} test
 * @param {NodeJS.ProcessEnv} [sandboxed] The variables as the test sees them, if it has a copy.
 */
function tellProbes(test, sandboxed = {}) {
  const name = firstLine(test).replaceAll("\0", "");
  const key = Symbol.for("loophook");
  Reflect.set(
    process,
    key,
    Object.assign(Reflect.get(process, key) ?? {}, { test: name, seen: [] }),
  );
  process.env.LOOPHOOK_TEST = name;
  sandboxed.LOOPHOOK_TEST = name;
}

module.exports = { Orders, Report, finishWithSuccess, tellProbes };

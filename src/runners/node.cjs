// Steers `node --test`, which starts a process for each file. It has no plugins, and a reporter of
// ours would displace the user's. So its tests are reached as the async resources that they are.

const { createHook } = require("node:async_hooks");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { Orders, Report, finishWithSuccess, tellProbes } = require("./steering/orders.cjs");

/** @typedef {InstanceType<typeof Report>} Report */
/**
 * A file, a suite or a test, as Node keeps it.
 * @typedef {{name: string, parent: Test | null, subtests: Test[], fn: () => void, skipped: boolean,
 *   hooks: {before: unknown[], after: unknown[]}, reporter: NodeJS.EventEmitter,
 *   run: (...args: unknown[]) => Promise<unknown>}} Test
 * @typedef {{name: string, nesting: number, file?: string, skip?: unknown, todo?: unknown,
 *   details?: {error?: {failureType?: string}}}} Result
 */

/** @param {(test: Test) => void} visit Is called before each test starts. */
function beforeEachTest(visit) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      // The first is the root, from whose class all others derive.
      const prototype = Object.getPrototypeOf(resource);
      const { start } = prototype;
      prototype.start = function (/** @type {unknown[]} */ ...args) {
        if (this.parent) visit(this);
        return start.apply(this, args);
      };
    },
  });
  hook.enable();
}

/** @param {Test} test */
function skip(test) {
  test.hooks.before = [];
  test.hooks.after = [];
  // Node fails the tests of a suite that is skipped after they were defined.
  if (test.subtests.length > 0) {
    test.subtests.forEach(skip);
  } else {
    test.skipped = true;
    test.fn = () => {};
  }
}

/**
 * @param {Test} test
 * @returns {string}
 */
function nameOf(test) {
  return test.parent?.parent ? `${nameOf(test.parent)} > ${test.name}` : test.name;
}

/** In the process of one file. */
function patchFile() {
  const orders = Orders.take();
  if (!orders) return;
  /** @type {(test: Test) => boolean} */
  const isLeftOut = (test) =>
    orders.leavesOut(nameOf(test)) || (test.subtests.length > 0 && test.subtests.every(isLeftOut));
  beforeEachTest((test) => {
    if (isLeftOut(test)) skip(test);
    else if (test.subtests.length === 0) announce(test);
  });
}

/** @type {Set<Test>} */
const running = new Set();

/**
 * Tells the probes of a test while it runs, unless others run beside it.
 * @param {Test} test
 */
function announce(test) {
  const tell = () => {
    const innermost = [...running].filter((open) => !open.subtests.some((sub) => running.has(sub)));
    tellProbes(innermost.length === 1 && innermost[0] ? nameOf(innermost[0]) : "");
  };
  const { run } = test;
  test.run = async (...args) => {
    running.add(test);
    tell();
    try {
      return await run.apply(test, args);
    } finally {
      running.delete(test);
      tell();
    }
  };
}

/** In the process that starts the others. They need the orders too, so these stay in sight. */
function patchRunner() {
  if (/--(experimental-)?test-isolation[= ]none|--watch/.test(process.execArgv.join(" "))) {
    Orders.take();
    return;
  }
  const orders = Orders.read();
  if (!orders) return;
  /** @type {Reporter | undefined} */
  let reporter;
  beforeEachTest((file) => {
    reporter ??= new Reporter(file.reporter, new Report(orders));
    reporter.files.add(file.name);
    if (!orders.chooses(file.name) || orders.leavesOut(file.name)) skip(file);
  });
}

class Reporter {
  /**
   * @param {NodeJS.EventEmitter} events
   * @param {Report} report
   */
  constructor(events, report) {
    this.report = report;
    /** @type {Set<string>} */
    this.files = new Set();
    /** @type {Set<string>} The files that have printed a failed assertion. */
    this.asserting = new Set();
    /** @type {{title: string, hasTests: boolean, hasFailure: boolean}[]} */
    this.open = [];
    this.wasCancelled = false;
    events.on("test:start", ({ name, nesting }) => {
      this.open.length = Math.min(nesting, this.open.length);
      for (const suite of this.open) suite.hasTests = true;
      this.open.push({ title: name, hasTests: false, hasFailure: false });
    });
    events.on("test:pass", (result) => this.add(result, false));
    events.on("test:fail", (result) => this.add(result, true));
    events.on("test:stderr", ({ file, message }) => {
      if (message.includes("AssertionError")) this.asserting.add(path.resolve(file));
    });
    events.on("test:diagnostic", ({ file, message }) => {
      if (!file && message.startsWith("duration_ms") && !this.wasCancelled)
        finishWithSuccess(report);
    });
  }

  /**
   * As for the reader, a suite counts only if it has failed though its tests did not.
   * @param {Result} result
   * @param {boolean} isFailure
   */
  add(result, isFailure) {
    const isSkipped = [result.skip, result.todo].some(
      (mark) => mark !== undefined && mark !== false,
    );
    const hasFailed = isFailure && !isSkipped;
    const outcome = hasFailed ? "failed" : isSkipped ? "skipped" : "passed";
    if (result.nesting === 0 && this.files.has(result.name)) return this.addFile(result, outcome);
    const suites = this.open.slice(0, result.nesting);
    const own = this.open[result.nesting];
    if (hasFailed) for (const suite of suites) suite.hasFailure = true;
    if (own?.hasTests && (!hasFailed || own.hasFailure)) return;
    const name = [...suites.map((suite) => suite.title), result.name].join(" > ");
    const file = result.file?.startsWith("file:") ? fileURLToPath(result.file) : result.file;
    this.report.test(name, file, outcome);
  }

  /**
   * Node reports a file as one test if it has none of its own, or fails outside of them.
   * @param {Result} result
   * @param {import("./steering/orders.cjs").Outcome} outcome
   */
  addFile({ name, details }, outcome) {
    if (!this.report.orders.chooses(name)) return;
    if (details?.error?.failureType === "cancelledByParent") this.wasCancelled = true;
    else if (outcome === "failed" && !this.asserting.has(path.resolve(name)))
      this.report.unloaded(name);
    else this.report.test(name, name, outcome);
  }
}

module.exports = { patchFile, patchRunner };

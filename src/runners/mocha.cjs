// Steers mocha by wrapping how it loads files and runs them. With `--parallel` or `--delay` it
// runs as usual, since its tests are then out of reach or cannot be traced to their files.

const fs = require("node:fs");
const path = require("node:path");
const { Orders, Report, tellProbes } = require("./steering/orders.cjs");

/** @typedef {InstanceType<typeof Orders>} Orders */
/**
 * @typedef {import("./steering/orders.cjs").Outcome} Outcome
 * @typedef {{file?: string, type: string, pending: boolean, parent: Suite, title: string,
 *   titlePath(): string[], retriedTest?(): Test | undefined}} Test
 * @typedef {{tests: Test[], suites: Suite[], root: boolean, parent?: Suite, _bail: boolean,
 *   eachTest(visit: (test: Test) => void): void}} Suite
 */

const DEFINES_TESTS = /^\s*(describe|context|suite|it|test)(\.skip)?\s*\(/m;

/** Signs that a file affects the tests of other files, which share its process. */
const REACHES_OTHERS = [
  /^(before|after|beforeEach|afterEach|setup|teardown|suiteSetup|suiteTeardown)\s*\(/m,
  /^(import\s*["']|require\s*\()/m,
  /^(?!(module\.)?exports\b)[\w$]+(\.[\w$]+|\[.*\])+\s*=[^=]/m,
  /^\S.*\b(use|should)\(/m,
  /\.only\s*\(/,
];

/** @param {string} file */
function standsAlone(file) {
  const text = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  return DEFINES_TESTS.test(text) && !REACHES_OTHERS.some((sign) => sign.test(text));
}

/** @param {Test} test */
function nameOf(test) {
  const titles = test.titlePath().map((title) => title.trim());
  return titles.join(" > ");
}

class SteeredRun {
  /** @param {Orders} orders */
  constructor(orders) {
    this.orders = orders;
    this.report = new Report(orders);
    /**
     * An outcome is held until its outermost suite ends, since a later hook may still fail it.
     * @type {Map<Test, Outcome>}
     */
    this.held = new Map();
    process.on("exit", () => this.flush());
  }

  /**
   * @param {any} mocha
   * @param {() => Promise<void>} load Loads `mocha.files`.
   */
  async loadEachFile(mocha, load) {
    /** @type {string[]} */
    const files = mocha.files;
    /** @type {Suite} */
    const root = mocha.suite;
    mocha.lazyLoadFiles(true);
    for (const file of files) {
      if (!this.orders.chooses(file) && standsAlone(file)) continue;
      const before = { suites: root.suites.length, tests: root.tests.length };
      mocha.files = [file];
      try {
        await load();
      } catch (error) {
        console.error("\n Exception during run:", error);
        this.report.unloaded(path.relative(".", file).replaceAll(path.sep, "/"));
        // A `describe` that throws stays open, and would take in the next files' tests.
        if (root.suites.length > before.suites) mocha.ui(mocha.options.ui);
        root.suites.length = before.suites;
        root.tests.length = before.tests;
      }
    }
    mocha.files = files;
  }

  /** @param {Suite} suite */
  prune(suite) {
    suite._bail = false;
    suite.tests = suite.tests.filter(
      (test) =>
        (!test.file || this.orders.chooses(test.file)) && !this.orders.leavesOut(nameOf(test)),
    );
    for (const inner of suite.suites) this.prune(inner);
  }

  /** @param {any} runner */
  watch(runner) {
    runner.on("start", () => this.prune(runner.suite));
    runner.on("test", (/** @type {Test} */ test) => tellProbes(nameOf(test)));
    runner.on("test end", () => tellProbes(""));
    runner.on("pass", (/** @type {Test} */ test) => this.hold(test, "passed"));
    runner.on("pending", (/** @type {Test} */ test) => this.hold(test, "skipped"));
    runner.on("fail", (/** @type {Test} */ failed) => {
      for (const test of this.blame(failed, runner)) this.hold(test, "failed");
    });
    runner.on("suite end", (/** @type {Suite} */ suite) => {
      if (suite.parent?.root) this.flush();
    });
    goOnAfterHooks(runner);
  }

  /**
   * The tests that a failure belongs to. A hook that has none stands for itself.
   * @param {Test} failed
   * @param {any} runner
   * @returns {Test[]}
   */
  blame(failed, runner) {
    if (failed.type !== "hook") return [failed];
    if (/^"(before|after) each"/.test(failed.title)) return [runner.test ?? failed];
    const isSetUp = failed.title.startsWith('"before all"');
    /** @type {Test[]} */
    const tests = [];
    failed.parent.eachTest((test) => {
      const isSelected = runner.grepTotal({ eachTest: (/** @type {any} */ visit) => visit(test) });
      if (isSelected && !test.pending && (isSetUp || this.held.has(test))) tests.push(test);
    });
    return tests.length > 0 ? tests : [failed];
  }

  /**
   * @param {Test} attempt
   * @param {Outcome} outcome
   */
  hold(attempt, outcome) {
    const test = attempt.retriedTest?.() ?? attempt;
    if (this.held.get(test) !== "failed") this.held.set(test, outcome);
  }

  flush() {
    for (const [test, outcome] of this.held) this.report.test(nameOf(test), test.file, outcome);
    this.held.clear();
  }
}

/**
 * Mocha gives up a whole suite when a hook around one of its tests fails, unless that test is pending.
 * @param {any} runner
 */
function goOnAfterHooks(runner) {
  const { hookDown, hookUp } = runner;
  runner.hookDown = (/** @type {string} */ name, /** @type {Function} */ next) =>
    hookDown.call(runner, name, (/** @type {unknown} */ error, /** @type {Suite} */ suite) => {
      if (error) runner.test.pending = true;
      next(error, suite);
    });
  runner.hookUp = (/** @type {string} */ name, /** @type {Function} */ next) =>
    hookUp.call(runner, name, () => next());
}

/** @param {NodeJS.Module} loaded */
function patch(loaded) {
  const { prototype } = loaded.exports;
  const { loadFilesAsync, run, lazyLoadFiles } = prototype ?? {};
  // Mocha 8 was the first to have this method.
  if (!lazyLoadFiles) return;

  /** @type {WeakMap<object, SteeredRun>} */
  const runs = new WeakMap();
  /** @param {any} mocha */
  function steeredRun(mocha) {
    const orders = Orders.take();
    if (orders && !mocha.options.parallel && !mocha.options.delay) {
      runs.set(mocha, new SteeredRun(orders));
    }
    return runs.get(mocha);
  }

  prototype.loadFilesAsync = function (/** @type {unknown[]} */ ...args) {
    const load = () => loadFilesAsync.apply(this, args);
    return steeredRun(this)?.loadEachFile(this, load) ?? load();
  };

  prototype.run = function (/** @type {((failures: number) => void) | undefined} */ done) {
    const steered = steeredRun(this);
    if (!steered) return run.call(this, done);
    runs.delete(this);
    const runner = run.call(this, (/** @type {number} */ failures) => {
      steered.flush();
      if (!runner._abort) steered.report.end();
      done?.(runner._abort ? failures : 0);
    });
    steered.watch(runner);
    return runner;
  };
}

module.exports = { patch };

// Steers Vitest 1 to 5 by wrapping the method that starts a run. The user's reporters stay.

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Orders, Report, finishWithSuccess } = require("./steering/orders.cjs");

/** @typedef {InstanceType<typeof Orders>} Orders */
/** @typedef {InstanceType<typeof Report>} Report */
/**
 * A file, a suite or a test.
 * @typedef {{id: string, name: string, mode: string, tasks?: Task[], filepath?: string,
 *   projectName?: string, result?: {state: string, errors?: unknown[]}}} Task
 */

/** Holds the program back until Vitest, which is an ES module, has been loaded and patched. */
function patch() {
  const { runMain } = Module;
  Module.runMain = (...args) => {
    const start = () => runMain(...args);
    // A Vitest that we do not know runs as usual.
    findPrototype()
      .then(wrapStart)
      .catch(() => {})
      .then(() => setImmediate(start));
  };
}

async function findPrototype() {
  const folder = path.dirname(fs.realpathSync(process.argv[1] ?? ""));
  const api = await import(pathToFileURL(path.join(folder, "dist", "node.js")).href);
  if (api.Vitest) return api.Vitest.prototype;
  // Before version 3 the class is not exported. Making an instance sets variables such as NODE_ENV.
  const before = { ...process.env };
  const sample = await api.createVitest("test", { config: false, root: __dirname, watch: false });
  await sample.close();
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, before);
  return Object.getPrototypeOf(sample);
}

/** @param {any} prototype */
function wrapStart(prototype) {
  const { start } = prototype;
  prototype.start = async function (/** @type {unknown[]} */ ...args) {
    const orders = Orders.take();
    if (!orders) return start.apply(this, args);
    const reporter = new Reporter(this, new Report(orders));
    steerRun(this, orders, reporter.namesFiles);
    this.reporters.push(reporter);
    try {
      const result = await start.apply(this, args);
      reporter.finish();
      return result;
    } catch (error) {
      if (/** @type {any} */ (error)?.code === "VITEST_FILES_NOT_FOUND") reporter.finish();
      throw error;
    }
  };
}

/**
 * @param {any} vitest
 * @param {Orders} orders
 * @param {boolean} namesFiles
 */
function steerRun(vitest, orders, namesFiles) {
  Object.assign(vitest.config, { bail: 0, changed: false });
  if (vitest.config.cliOptions) vitest.config.cliOptions.lastFailed = false;
  for (const project of vitest.projects) project.config.bail = 0;

  const { runFiles } = vitest;
  /**
   * @param {any[]} files Before version 2, each is a pair of its project and its path.
   * @param {unknown[]} rest
   */
  vitest.runFiles = async (files, ...rest) => {
    // Before version 5 the shards are dealt later, and fewer files would be dealt differently.
    const isSharded = Boolean(vitest.config.shard);
    const chosen = files.filter((file) => isSharded || orders.chooses(file.moduleId ?? file[1]));
    if (chosen.length === 0) return { testModules: [], unhandledErrors: [] };
    for (const project of vitest.projects) addSetupFile(project, orders, namesFiles);
    return runFiles.call(vitest, chosen, ...rest);
  };
}

/**
 * @param {any} project
 * @param {Orders} orders
 * @param {boolean} namesFiles
 */
function addSetupFile(project, orders, namesFiles) {
  const { config } = project;
  if (!project.provide || config.browser?.enabled) return;
  const prefix = namesFiles ? label(config.name, "") : "";
  const ours = [...orders.without].filter((name) => name.startsWith(prefix));
  const without = ours.map((name) => name.slice(prefix.length));
  const shared = require.resolve("./steering/orders.cjs");
  project.provide("loophook", { root: config.root, label: prefix, without, namesFiles, shared });
  const script = fs.realpathSync(path.join(__dirname, "vitest_file.mjs"));
  config.setupFiles = [script.replaceAll(path.sep, "/"), ...config.setupFiles];
}

/**
 * @param {string | undefined} project
 * @param {string} file
 */
function label(project, file) {
  return project ? `|${project}| ${file}` : file;
}

/**
 * @param {Task} task
 * @returns {Task[]}
 */
function testsIn(task) {
  return task.tasks ? task.tasks.flatMap(testsIn) : [task];
}

class Reporter {
  /**
   * @param {any} vitest
   * @param {Report} report
   */
  constructor(vitest, report) {
    this.vitest = vitest;
    this.report = report;
    /** @type {Set<string>} The ids of the files that are in the report. */
    this.reported = new Set();
    /** @type {Set<string>} The ids of the tests that were to run. A failed hook marks them skipped. */
    this.due = new Set();
    this.isComplete = true;
    /** A test's name begins with its file, unless the reader has only the JSON report to go by. */
    this.namesFiles = !vitest.reporters.every(
      (/** @type {object} */ reporter) => reporter.constructor.name === "JsonReporter",
    );
  }

  /** @param {Task[]} files */
  onCollected(files = []) {
    for (const test of files.flatMap(testsIn)) {
      if (test.mode !== "skip" && test.mode !== "todo") this.due.add(test.id);
    }
  }

  /** @param {{task: Task}} file */
  onTestModuleCollected(file) {
    this.onCollected([file.task]);
  }

  /** @param {[string][]} updates */
  onTaskUpdate(updates) {
    for (const [id] of updates) {
      /** @type {Task | undefined} */
      const task = this.vitest.state.idMap.get(id);
      if (task?.filepath && ["pass", "fail"].includes(task.result?.state ?? "")) this.addFile(task);
    }
  }

  /** @param {Task} file */
  addFile(file) {
    if (this.reported.has(file.id)) return;
    this.reported.add(file.id);
    this.add(file, label(file.projectName, file.name), file, false);
  }

  /**
   * @param {Task} task
   * @param {string} name
   * @param {Task} file
   * @param {boolean} inFailedSuite
   */
  add(task, name, file, inFailedSuite) {
    const state = task.result?.state;
    if (task.tasks) {
      const hasFailed = state === "fail" && Boolean(task.result?.errors?.length);
      if (hasFailed && !testsIn(task).some((test) => this.due.has(test.id))) {
        if (task === file) this.report.unloaded(name);
        else this.report.test(name, file.filepath, "failed");
      }
      const prefix = task !== file || this.namesFiles ? `${name} > ` : "";
      for (const inner of task.tasks) {
        this.add(inner, prefix + inner.name, file, inFailedSuite || hasFailed);
      }
    } else if (state === "fail" || (inFailedSuite && this.due.has(task.id))) {
      this.report.test(name, file.filepath, "failed");
    } else if (state === "pass") {
      this.report.test(name, file.filepath, "passed");
    } else if (state === "skip" || task.mode === "skip" || task.mode === "todo") {
      this.report.test(name, file.filepath, "skipped");
    } else {
      this.isComplete = false;
    }
  }

  /** An error outside any test is no test's outcome, so Vitest keeps its exit status for it. */
  finish() {
    const { config, state } = this.vitest;
    for (const file of state.getFiles()) this.addFile(file);
    const hasCrashed =
      state.getUnhandledErrors().length > 0 && !config.dangerouslyIgnoreUnhandledErrors;
    if (this.isComplete && !hasCrashed) finishWithSuccess(this.report);
  }
}

module.exports = { patch };

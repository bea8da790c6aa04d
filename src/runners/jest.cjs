// Steers Jest 27 and later by changing its settings once it has read them. That also reaches it
// behind react-scripts and the like. Jest loads this file a second time, as a reporter.

const { createRequire } = require("node:module");
const path = require("node:path");
const { Orders, Report } = require("./steering/orders.cjs");

/** @typedef {InstanceType<typeof Orders>} Orders */
/**
 * @typedef {{cwd: string, rootDir: string, displayName?: {name: string}}} Project
 * @typedef {{path: string, context: {config: Project}}} TestFile
 * @typedef {{ancestorTitles: string[], title: string, status: string}} TestResult
 */

/** @type {Orders | undefined} */
let orders;

class Reporter {
  /** @param {NodeJS.Module} jestConfig */
  static patch(jestConfig) {
    const { readConfigs } = jestConfig.exports;
    const { requireOrImportModule } = createRequire(jestConfig.filename)("jest-util");
    /** @param {unknown[]} args */
    async function readSteeredConfigs(...args) {
      const settings = await readConfigs(...args);
      const { listTests, testSequencer } = settings.globalConfig;
      const taken = Orders.take();
      if (!taken || listTests) return settings;
      orders = taken;
      chooseFiles(await requireOrImportModule(testSequencer), taken);
      return {
        ...settings,
        globalConfig: steerRun(settings.globalConfig),
        configs: settings.configs.map((/** @type {any} */ project) => steerProject(project, taken)),
      };
    }
    if (requireOrImportModule) Reflect.set(jestConfig.exports, "readConfigs", readSteeredConfigs);
  }

  /**
   * A file as the line that begins with PASS or FAIL names it.
   * @param {Project} project
   * @param {string} file
   */
  static label(project, file) {
    const relative = path.relative(project.cwd || project.rootDir, file).replaceAll(path.sep, "/");
    return project.displayName ? `${project.displayName.name} ${relative}` : relative;
  }

  report = new Report(/** @type {Orders} */ (orders));

  /**
   * @param {TestFile} file
   * @param {{testResults: TestResult[], testExecError?: unknown}} result
   */
  onTestResult(file, result) {
    const label = Reporter.label(file.context.config, file.path);
    for (const { ancestorTitles, title, status } of result.testResults) {
      const outcome = status === "passed" || status === "failed" ? status : "skipped";
      this.report.test([label, ...ancestorTitles, title].join(" › "), file.path, outcome);
    }
    // Jest also says that the file "failed to run" when an `afterAll` fails.
    if (result.testExecError) this.report.unloaded(label);
  }

  /**
   * @param {unknown} _contexts
   * @param {{runExecError?: unknown, wasInterrupted: boolean}} results
   */
  onRunComplete(_contexts, results) {
    if (!results.runExecError && !results.wasInterrupted) this.report.end();
  }
}

/**
 * The sequencer gets the files after the user's patterns and shards have had their say.
 * @param {any} Sequencer
 * @param {Orders} orders
 */
function chooseFiles(Sequencer, orders) {
  const { sort } = Sequencer.prototype;
  Sequencer.prototype.sort = function (/** @type {TestFile[]} */ files) {
    const chosen = files.filter((file) => orders.chooses(file.path));
    return sort.call(this, chosen);
  };
}

/** @param {{reporters?: unknown[]}} run */
function steerRun(run) {
  return Object.freeze({
    ...run,
    bail: 0,
    changedSince: undefined,
    lastCommit: false,
    onlyChanged: false,
    onlyFailures: false,
    passWithNoTests: true,
    reporters: [...(run.reporters ?? [["default", {}]]), [__filename, {}]],
    testFailureExitCode: 0,
  });
}

/**
 * @param {{testRunner: string, transformIgnorePatterns: string[]}} project
 * @param {Orders} orders
 */
function steerProject(project, orders) {
  const ours = `^${__dirname.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}`;
  return Object.freeze({
    ...project,
    loophook: { folder: orders.folder, testRunner: project.testRunner },
    testRunner: require.resolve("./jest_file.cjs"),
    transformIgnorePatterns: [...project.transformIgnorePatterns, ours],
  });
}

module.exports = Reporter;

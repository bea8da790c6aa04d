// A set-up file, which Vitest runs before each test file. It tells the probes which test is running.
// It also narrows the pattern of names for that file alone, so that the tests that the orders leave
// out are skipped, and their namesakes are not.

import { createRequire } from "node:module";
import path from "node:path";

const worker = Reflect.get(globalThis, "__vitest_worker__");
/** @type {{root: string, label: string, without: string[], namesFiles: boolean, shared: string}} */
const { root, label, without, namesFiles, shared } = worker.providedContext.loophook;
const file = path.relative(root, worker.filepath).replaceAll(path.sep, "/");
const prefix = namesFiles ? `${file} > ` : "";

/**
 * Vitest joins a test's titles with spaces before version 5.
 * @param {string} name
 */
function patternOf(name) {
  const titles = name.slice(prefix.length).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return titles.replaceAll(" > ", "(?: > | )");
}

// One worker may run many files with the same settings.
const { config } = worker;
config.loophook ??= { usersPattern: config.testNamePattern };
const { usersPattern } = config.loophook;
const names = without.filter((name) => name.startsWith(prefix)).map(patternOf);
const leftOut = `\\s*(?:${names.join("|")})\\s*(?:\\n|$)`;
const narrowed = `^(?!${leftOut})[^]*?(?:${usersPattern?.source ?? ""})`;
config.testNamePattern =
  names.length > 0 ? new RegExp(narrowed, usersPattern?.flags) : usersPattern;

/** @typedef {{name: string, type: string, suite?: Task, filepath?: string, concurrent?: boolean}} Task */

/**
 * @param {Task | undefined} task
 * @returns {string[]}
 */
function titlesOf(task) {
  return task?.name && !task.filepath ? [...titlesOf(task.suite), task.name] : [];
}

// Vitest sets this field as each test and suite starts. A hook would change what the tests see.
const { tellProbes } = createRequire(shared)(shared);
let { current } = worker;
Object.defineProperty(worker, "current", {
  configurable: true,
  get: () => current,
  set(/** @type {Task | undefined} */ task) {
    current = task;
    const isTest = task?.type === "test" && !task.concurrent;
    tellProbes(isTest ? label + prefix + titlesOf(task).join(" > ") : "");
  },
});

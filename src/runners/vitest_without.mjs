// A set-up file, which Vitest runs before each test file. It narrows the pattern of names for that
// file alone, so that the tests that the orders leave out are skipped, and their namesakes are not.

import path from "node:path";

const worker = Reflect.get(globalThis, "__vitest_worker__");
/** @type {{root: string, without: string[], namesFiles: boolean}} */
const { root, without, namesFiles } = worker.providedContext.loophook;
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

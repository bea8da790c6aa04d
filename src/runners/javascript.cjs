// Every Node process of a steered check loads this first. It only watches for a test runner, so
// that any other program pays next to nothing. It must parse on old versions of Node.
// biome-ignore-all lint/style/useNodejsImportProtocol: Node 12 cannot require by that protocol.

const Module = require("module");

/**
 * Files by which a runner is known, whatever program loads it, and what to do once they are loaded.
 * @type {[RegExp, (loaded: NodeJS.Module) => void][]}
 */
const PATCHES = [
  [/[\\/]jest-config[\\/]build[\\/]index\.js$/, (loaded) => require("./jest.cjs").patch(loaded)],
  [/[\\/]mocha[\\/]lib[\\/]mocha\.c?js$/, (loaded) => require("./mocha.cjs").patch(loaded)],
  // Coverage is bound to be too low when only some tests run.
  [
    /[\\/]c8[\\/]lib[\\/]commands[\\/]check-coverage\.js$/,
    (c8) => waive(c8.exports, "checkCoverages"),
  ],
  [/[\\/]nyc[\\/]index\.js$/, (nyc) => waive(nyc.exports.prototype, "checkCoverage")],
];

/**
 * @param {object} owner
 * @param {string} check
 */
function waive(owner, check) {
  Reflect.set(owner, check, async () => {});
}

function watchModules() {
  const prototype = /** @type {any} */ (Module.prototype);
  const load = prototype.load;
  prototype.load = function (/** @type {string} */ file, /** @type {unknown[]} */ ...rest) {
    const result = load.call(this, file, ...rest);
    for (const [pattern, patch] of PATCHES) {
      if (pattern.test(file)) patch(this);
    }
    return result;
  };
}

function watchProcess() {
  if (process.env.NODE_TEST_CONTEXT) {
    require("./node.cjs").patchFile();
  } else if (process.execArgv.includes("--test")) {
    require("./node.cjs").patchRunner();
  } else if (/[\\/]vitest(\.mjs)?$/.test(process.argv[1] || "")) {
    require("./vitest.cjs").patch();
  } else {
    watchModules();
  }
}

// A loader such as tsx has a thread of its own, which loads this file again.
const { isMainThread } = require("worker_threads");
const isRecent = Number.parseInt(process.versions.node, 10) >= 16;
if (process.env.LOOPHOOK_STEERING && isMainThread && isRecent) watchProcess();

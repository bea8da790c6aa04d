// Runs one file of Jest's, tells the probes which test is running, and skips the tests that the
// orders leave out. A pattern of names would also leave out their namesakes in other files.

const { label } = require("./jest.cjs");
const { Orders, tellProbes } = require("./steering/orders.cjs");

/** @typedef {InstanceType<typeof Orders>} Orders */
/** @typedef {{name: string, mode?: string, children?: Block[], parent?: Block, concurrent?: boolean}} Block */

/**
 * @param {Block} block
 * @param {string} name
 * @param {Orders} orders
 */
function skipTests(block, name, orders) {
  if (!block.children && orders.leavesOut(name)) block.mode = "skip";
  for (const child of block.children ?? []) skipTests(child, `${name} › ${child.name}`, orders);
}

/**
 * @param {Block} block
 * @param {string} file
 * @returns {string}
 */
function nameOf(block, file) {
  return block.parent ? `${nameOf(block.parent, file)} › ${block.name}` : file;
}

/**
 * @param {unknown} run
 * @param {any} project
 * @param {{global: any, handleTestEvent?: (event: {name: string, test: Block}, state: any) => unknown}} environment
 * @param {unknown} runtime
 * @param {string} file
 * @param {unknown[]} rest
 */
module.exports = (run, project, environment, runtime, file, ...rest) => {
  const { folder, testRunner } = project.loophook;
  const orders = new Orders(folder);
  const { handleTestEvent } = environment;
  environment.handleTestEvent = (event, state) => {
    if (event.name === "run_start") {
      skipTests(state.rootDescribeBlock, label(project, file), orders);
    } else if (event.name === "test_start" && !event.test.concurrent) {
      tellProbes(nameOf(event.test, label(project, file)), environment.global?.process?.env);
    } else if (["test_done", "test_skip", "test_todo"].includes(event.name)) {
      tellProbes("", environment.global?.process?.env);
    }
    return handleTestEvent?.call(environment, event, state);
  };
  const runner = require(testRunner);
  return (runner.default ?? runner)(run, project, environment, runtime, file, ...rest);
};

// Runs one file of Jest's, without the tests that the orders leave out. A pattern of names would
// not do, since it would also leave out their namesakes in other files.

const { label } = require("./jest.cjs");
const { Orders } = require("./steering/orders.cjs");

/** @typedef {InstanceType<typeof Orders>} Orders */
/** @typedef {{name: string, mode?: string, children?: Block[]}} Block */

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
 * @param {unknown} run
 * @param {any} project
 * @param {{handleTestEvent?: (event: {name: string}, state: any) => unknown}} environment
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
    }
    return handleTestEvent?.call(environment, event, state);
  };
  const runner = require(testRunner);
  return (runner.default ?? runner)(run, project, environment, runtime, file, ...rest);
};

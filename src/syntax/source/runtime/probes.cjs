// loophook's probes. This runs outside the sandbox in which Jest loads a file, away from its mocks.
(/** @type {string} */ folder, /** @type {NodeJS.Require} */ require) => {
  const key = Symbol.for("loophook");
  // The steering of a runner shares this object, and resets both fields for each test.
  const probes = Reflect.get(process, key) || { test: process.env.LOOPHOOK_TEST || "", seen: [] };
  Reflect.set(process, key, probes);
  if (probes.fire) return probes;
  /** @type {(name: string) => any} */
  const load = process.getBuiltinModule || (process.mainModule || { require }).require;
  const { openSync, writevSync, readvSync, closeSync } = load.call(process.mainModule, "fs");
  const { Buffer } = load.call(process.mainModule, "buffer");
  // While a test has replaced the file system, the lines wait for the next probe or for the exit.
  let waiting = "";
  const flush = () => {
    try {
      const file = openSync(`${folder}/hits`, "a");
      writevSync(file, [Buffer.from(waiting)]);
      closeSync(file);
      waiting = "";
    } catch {
      if (!process.listeners("exit").includes(flush)) process.on("exit", flush);
    }
  };
  probes.fire = (/** @type {number} */ probe) => {
    probes.seen[probe] = true;
    waiting += `${probe}\t${probes.test}\n`;
    flush();
  };
  probes.mutants = [];
  try {
    const [file, buffer] = [openSync(`${folder}/mutants`, "r"), Buffer.alloc(65536)];
    const ids = buffer.toString("utf8", 0, readvSync(file, [buffer]));
    closeSync(file);
    for (const id of ids.split(" ")) probes.mutants[id] = true;
  } catch {}
  return probes;
};

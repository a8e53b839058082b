// Loaded into every Node process of a check. If that is a test runner, it is asked for a report beside this file.
const path = require("path");

const report = path.join(__dirname, `${process.pid}.json`);
const asked = {
  jest: ["--json", `--outputFile=${report}`, "--bail=0"],
  vitest: ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`, "--bail=0"],
}[path.parse(process.argv[1] || "").name];

if (Array.isArray(asked) && require("worker_threads").isMainThread) {
  const end = process.argv.indexOf("--");
  const kept = process.argv.slice(0, end < 0 ? undefined : end).filter((word) => !/^--bail=|^--outputFile=/.test(word));
  process.argv = [...kept, ...asked, ...(end < 0 ? [] : process.argv.slice(end))];
}

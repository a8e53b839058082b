// Loaded into every Node process of a check. If that is a test runner, a report in jest's form is left beside this file.
const fs = require("fs");
const path = require("path");

function ask(...options) {
  const end = process.argv.indexOf("--");
  const kept = process.argv.slice(0, end < 0 ? undefined : end).filter((word) => !/^--bail=|^--outputFile=/.test(word));
  process.argv = [...kept, ...options, "--bail=0", ...(end < 0 ? [] : process.argv.slice(end))];
}

// For the runners that cannot be asked for a second report. What it gives takes a test or, with no titles, a file.
function reporter() {
  const files = {};
  const { appendFileSync } = fs; // A test may put a fake in its place.
  process.on("exit", () => {
    appendFileSync(path.join(__dirname, "heard.json"), `${JSON.stringify({ testResults: Object.values(files) })}\n`);
  });
  return (name = "", titles, status, error) => {
    const file = (files[name] = files[name] || { name, assertionResults: [] });
    const message = String((error && (error.stack || error.message)) || error || "");
    const test = { ancestorTitles: titles.slice(0, -1), title: titles[titles.length - 1], failureMessages: [message] };
    if (titles.length) file.assertionResults.push({ ...test, status });
    else Object.assign(file, { status, message });
  };
}

function listenToMocha(folder) {
  const exported = require(folder);
  const Mocha = exported.default || exported;
  const { loadFilesAsync, run } = Mocha.prototype;
  const report = reporter();
  const isNoTest = (test) => test.type === "hook" || test.title === "Uncaught error outside test suite";
  let unloaded = 0;
  Mocha.Suite.prototype.bail = function (...wish) {
    return wish.length ? this : false;
  };
  // Left to itself, it runs no test at all if one file does not load.
  Mocha.prototype.loadFilesAsync = async function (...options) {
    const files = this.files;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, options).catch((error) => {
        unloaded += 1;
        console.error(error);
        report(path.resolve(file), [], "failed", error);
      });
    }
    this.files = files;
  };
  Mocha.prototype.run = function (done) {
    const runner = run.call(this, done && ((failures) => done(failures + unloaded)));
    for (const [event, status] of Object.entries({ pass: "passed", fail: "failed", pending: "skipped" })) {
      runner.on(event, (test, error) => report(test.file, isNoTest(test) ? [] : test.titlePath(), status, error));
    }
    return runner;
  };
}

// `node --test` starts a process for each file, in which the results pass as events of a stream.
function listenToNode(file) {
  const { prototype } = require("stream").Readable;
  const { emit } = prototype;
  const report = reporter();
  const titles = [];
  let cause;
  process.env.ANDON_TEST_FILE = file; // The programs that a test starts are no test files.
  process.on("uncaughtExceptionMonitor", (error) => titles.length || report(file, [], "failed", error));
  prototype.emit = function (event, test) {
    if (event === "test:start") titles[test.nesting] = test.name;
    if (event === "test:pass" || event === "test:fail") {
      const { error, type } = test.details;
      if (error && error.failureType !== "subtestsFailed") cause = error.cause || error;
      const isSkipped = [test.skip, test.todo, test.expectFailure].some((mark) => mark !== undefined && mark !== false);
      const status = isSkipped ? "skipped" : event === "test:pass" ? "passed" : "failed";
      if (type !== "suite") report(file, [...titles.slice(0, test.nesting), test.name], status, error && cause);
    }
    return emit.apply(this, arguments);
  };
}

if (require("worker_threads").isMainThread && process.argv[1]) {
  const program = path.parse(process.argv[1]).name;
  const real = fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : process.argv[1];
  const mocha = /^(.*\/node_modules\/mocha)\/(?:bin|lib\/cli)\//.exec(real);
  const own = path.join(__dirname, `${process.pid}.json`);
  if (program === "jest") ask("--json", `--outputFile=${own}`);
  else if (program === "vitest") ask("--reporter=default", "--reporter=json", `--outputFile.json=${own}`);
  else if (mocha) listenToMocha(mocha[1]);
  else if (process.env.NODE_TEST_CONTEXT && !process.env.ANDON_TEST_FILE) listenToNode(process.argv[1]);
}

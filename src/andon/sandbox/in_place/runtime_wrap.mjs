// Answers each line of settings with the command line by which the sandbox runtime enforces them.
// The runtime is never initialised, so it starts no proxy: a job's only ways out are andon's.

import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

// Or it would let jobs write the logs of npm and Claude Code in the user's home.
process.env.HOME = process.cwd();
const { SandboxManager } = await import(pathToFileURL("dist/index.js"));

async function wrap({ settings, command }, tries = 3) {
  try {
    SandboxManager.updateConfig(settings);
    return { command: await SandboxManager.wrapWithSandbox(command, "/bin/sh") };
  } catch (error) {
    // It gives `which` one second to find the shell, which a busy machine can miss.
    return tries > 1 ? wrap({ settings, command }, tries - 1) : { error: error.message };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await wrap(JSON.parse(line))));
}

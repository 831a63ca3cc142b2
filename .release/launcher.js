#!/usr/bin/env node
// The npm package's `skillstow` command. It runs the program from the package for this platform,
// which npm has installed beside it as an optional dependency.
"use strict";

const { spawn } = require("node:child_process");

/**
 * @param {string} message
 * @param {string} hint
 * @returns {never}
 */
function fail(message, hint) {
  console.error(`error: ${message}\nhint: ${hint}`);
  process.exit(2);
}

/** @returns {string} */
function findProgram() {
  const name = `skillstow-${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "skillstow.exe" : "skillstow";
  try {
    return require.resolve(`${name}/${file}`);
  } catch {
    fail(
      `the package \`${name}\`, which has the program for this system, is not installed`,
      "install skillstow again with optional dependencies. They exist for macOS, Windows, and Linux " +
        "with glibc, on x64 and arm64; elsewhere, build it with cargo",
    );
  }
}

const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });

// A terminal sends Ctrl-C to both processes, so this one only waits for the program to end.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));

child.on("error", (error) => fail(`cannot start skillstow: ${error.message}`, "install it again"));
child.on("exit", (status, signal) => {
  if (signal === null) {
    process.exit(status ?? 1);
  }
  // End by the same signal, so that a shell's loop stops as it would for the program itself.
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});

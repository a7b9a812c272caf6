import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { defineConfig } from "@playwright/test";

function findChromium(): string {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  return found;
}

export default defineConfig({
  testDir: "e2e",
  projects: [
    { name: "tests" },
    { name: "measure", testMatch: "measure.ts" },
    { name: "screenshot", testMatch: "screenshot.ts" },
  ],
  // The tests share one scripted model.
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: Number(process.env.T || 20_000) },
  use: {
    launchOptions: {
      executablePath: process.env.CHROMIUM || findChromium(),
      // A name for the site that browsers do not trust as they do loopback.
      args: ["--no-proxy-server", "--host-resolver-rules=MAP breeze.test 127.0.0.1"],
    },
    screenshot: "only-on-failure",
    actionTimeout: Number(process.env.T || 20_000),
  },
  webServer: {
    command: "exec .venv/bin/python -m examples.nextjs.e2e.backend",
    cwd: "../..",
    // Playwright puts the named groups in the environment, in upper case.
    wait: { stdout: /site (?<site_url>\S+) control (?<control_url>\S+) ready/ },
    timeout: 300_000,
    gracefulShutdown: { signal: "SIGTERM", timeout: 10_000 },
  },
});

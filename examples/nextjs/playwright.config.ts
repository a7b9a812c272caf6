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

// Each worker has a backend of its own, since its tests script the model and kill services.
const WORKERS = [...Array(Number(process.env.WORKERS || 2)).keys()];
// The address bar's pages would take more CPU than ours. This replaces Playwright's own list.
const UNUSED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,HttpsUpgrades,PaintHolding";
// breeze.test is a name for the site that browsers do not trust as they do loopback.
const HOSTS = "MAP breeze.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";

export default defineConfig({
  testDir: "e2e",
  projects: [
    { name: "tests" },
    { name: "measure", testMatch: "measure.ts" },
    { name: "screenshot", testMatch: "screenshot.ts" },
  ],
  workers: WORKERS.length,
  forbidOnly: true,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 20_000 },
  use: {
    launchOptions: {
      executablePath: process.env.CHROMIUM || findChromium(),
      args: [
        "--no-proxy-server",
        "--disable-gpu",
        `--disable-features=${UNUSED}`,
        `--host-resolver-rules=${HOSTS}`,
      ],
    },
    contextOptions: { reducedMotion: "reduce" },
    screenshot: "only-on-failure",
    actionTimeout: 20_000,
  },
  webServer: WORKERS.map((worker) => ({
    command: "exec .venv/bin/python -m examples.nextjs.e2e.backend",
    cwd: "../..",
    // Playwright puts the named groups in the environment, in upper case.
    wait: {
      stdout: RegExp(`site (?<site_${worker}>\\S+) control (?<control_${worker}>\\S+) ready`),
    },
    timeout: 300_000,
    gracefulShutdown: { signal: "SIGTERM", timeout: 10_000 },
  })),
});

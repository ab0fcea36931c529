// A server on a scratch folder, and a headless Chromium to point at it. GRASP and CHROMIUM name the programs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { chromium } from "playwright-core";

export const TOKEN = "open-sesame";

/**
 * Starts both, to be stopped after the file's tests.
 * @param {Record<string, string>} files
 * @param {string[]} mounts
 */
export async function start(files, mounts) {
  const { GRASP, CHROMIUM, SCREENSHOTS } = process.env;
  assert(GRASP && CHROMIUM, "set GRASP and CHROMIUM, or run .ci/web");
  const folder = mkdtempSync(join(tmpdir(), "grasp-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const options = ["serve", "--http", "127.0.0.1:0", ...mounts.flatMap((mount) => ["-m", mount])];
  const server = spawn(GRASP, options, { cwd: folder, env: { HOME: folder, GRASP_TOKEN: TOKEN } });
  after(() => server.kill("SIGKILL"));
  const [line] = await once(createInterface({ input: server.stderr }), "line");
  const url = /http:\S+(?=\/)/.exec(line)?.[0] ?? assert.fail(line);
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
  /** @type {string[]} */
  const faults = [];
  after(async () => {
    await browser.close();
    rmSync(folder, { recursive: true });
    assert.deepEqual(faults, []);
  });
  return {
    /** Opens a page, on which a script error, a dialog or a breach of its policy fails the tests. @param {string} path */
    async open(path, fragment = `#token=${TOKEN}`) {
      const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, colorScheme: "dark" });
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("dialog", (dialog) => faults.push(dialog.message()));
      page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
      await page.goto(url + path + fragment);
      return page;
    },
    /** Runs a script that must succeed, and returns its output. @param {string} command @param {unknown} [input] */
    async run(command, input) {
      const body = JSON.stringify({ command, stdin: JSON.stringify(input) });
      const reply = await fetch(`${url}/api/fs/exec`, { method: "POST", headers: { authorization: `Bearer ${TOKEN}` }, body });
      const { stdout, stderr, exitCode } = await reply.json();
      assert.equal(exitCode, 0, stderr);
      return stdout;
    },
    /** Saves a picture for the manual, if SCREENSHOTS names a folder. @param {import("playwright-core").Page} page @param {string} name */
    async photograph(page, name) {
      if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
    },
  };
}

import assert from "node:assert/strict";
import { test } from "node:test";
import { TOKEN, start } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const files = {
  "shop/README.md": "# Shop\n\nQuotes and orders.\n",
  "shop/src/billing.py": 'TAX = 0.2\n\n\ndef total(lines):\n    """The price of an order, with tax."""\n    net = sum(line.price for line in lines)\n    return round(net * (1 + TAX), 2)\n',
  "shop/src/server.py": "from billing import TAX, total\n",
  "logs/access.log": ["/quote 200", "/order 500", "/quote 200", "/health 200", "/quote 404", "/order 200", ""].join("\n"),
  [`logs/${MARKUP}`]: `${MARKUP}\n`,
};
const grasp = await start(files, ["/code:./shop:cow=memfs", "/logs:./logs:ro", "/memory:store:memory.db"]);

/**
 * Types a line, and returns its output once it has ended.
 * @param {import("playwright-core").Page} page
 * @param {string} text
 */
async function enter(page, text) {
  const call = page.locator(".call:has(.status)").nth(await page.locator(".status").count());
  await page.getByLabel("Command").pressSequentially(`${text}\n`);
  await call.locator(".status:not(:empty)").waitFor();
  return call.locator("pre").textContent();
}

test("a pipeline runs, a path completes, and the panels follow", async () => {
  const page = await grasp.open("/");
  const input = page.getByLabel("Command");
  assert.equal(await enter(page, "cut -d' ' -f1 /logs/access.log | sort | uniq -c | sort -rn"), "      3 /quote\n      2 /order\n      1 /health\n");
  await enter(page, "grep -rn --color=always TAX src");
  await page.locator(".c1", { hasText: "TAX" }).first().waitFor();
  await input.pressSequentially("sed -i 's/0.2/0.25/' src/bi");
  await input.press("Tab");
  await page.waitForFunction("document.getElementById('input').value.endsWith(' src/billing.py ')");
  await enter(page, "");
  await page.locator("#changes .added", { hasText: "+TAX = 0.25" }).waitFor();
  await page.getByTitle("/code/src").click();
  await page.getByTitle("/code/src/billing.py").click();
  await page.locator("#preview", { hasText: "TAX = 0.25" }).waitFor();
  await enter(page, "write /memory/tax.md The rate is now 25%; search rate");
  assert.match((await enter(page, "echo x > /logs/new")) ?? "", /Read-only file system/);
  await input.press("ArrowUp");
  assert.equal(await input.inputValue(), "echo x > /logs/new");
  await input.fill("ls src/");
  await input.press("Tab");
  await page.locator("#menu", { hasText: "server.py" }).waitFor();
  await grasp.photograph(page, "playground");
});

test("output arrives while a command runs, and Ctrl-C stops it", async () => {
  const page = await grasp.open("/");
  for (const command of ["echo early; sleep 100", "yes early"]) {
    await page.getByLabel("Command").pressSequentially(`${command}\n`);
    await page.locator(".running .call:last-child pre", { hasText: "early" }).waitFor();
    await page.keyboard.press("Control+c");
    await page.locator(".call:last-child .status", { hasText: "exit 130" }).waitFor();
  }
});

test("the token is asked for, and markup in names and contents stays text", async () => {
  const page = await grasp.open("/", "");
  await page.getByLabel("Token").pressSequentially(`${TOKEN}\n`);
  await page.getByTitle("/logs").click();
  await page.getByTitle(`/logs/${MARKUP}`).click();
  await page.locator("#preview", { hasText: MARKUP }).waitFor();
  assert.equal(await enter(page, "cat /logs/*img*"), `${MARKUP}\n`);
  assert.equal(await page.locator("img[src=x]").count(), 0);
});

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { start } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)>";
/** @type {Record<string, string>} */
const files = { "examples/dashboard.sh": readFileSync(new URL("../../examples/dashboard.sh", import.meta.url), "utf8") };
for (const [kind, count] of Object.entries({ rs: 34, md: 19, js: 13, toml: 8, css: 5, sh: 3 })) {
  for (let number = 0; number < count; number++) files[`data/${kind}/${number}.${kind}`] = "x".repeat(count * 90);
}
const grasp = await start(files, ["/data:./data", "/examples:./examples:ro", "/m:memfs", "/ui:ui"]);

/**
 * @param {string} id
 * @param {string} type
 */
function node(id, type, props = {}, rest = {}) {
  return { id, type, props, ...rest };
}

/** Opens a session, and draws these nodes on it. @param {object[]} children */
async function show(children) {
  const page = await grasp.open("/ui");
  await page.waitForURL(/sid=/);
  const folder = `/ui/web/sessions/${new URL(page.url()).searchParams.get("sid")}`;
  await grasp.run(`cat > ${folder}/tree`, node("root", "view", {}, { children }));
  const nextEvent = async () => JSON.parse(await grasp.run(`timeout 20 head -n 1 ${folder}/events`));
  return { page, folder, nextEvent, at: (/** @type {string} */ id) => page.locator(`[data-aup-id="${id}"]`) };
}

test("a click reaches a script with the form's fields, and a patch keeps what was typed", async () => {
  const { page, folder, nextEvent, at } = await show([
    node("name", "input", { name: "name", label: "Name" }),
    node("urgent", "input", { name: "urgent", mode: "checkbox" }),
    node("send", "action", { label: "Send" }, { events: { click: { target: "echo", set: { props: { content: "$args.name" } } } } }),
    node("echo", "text"),
  ]);
  await page.getByLabel("Name").fill(MARKUP);
  await grasp.run(`cat > ${folder}/patch`, { op: "create", id: "new", parentId: "root", index: 0, node: node("new", "text", { content: "New" }) });
  await at("new").waitFor();
  await page.getByRole("button", { name: "Send" }).click();
  assert.deepEqual(await nextEvent(), { nodeId: "send", event: "click", data: { name: MARKUP, urgent: false } });
  await at("echo").getByText(MARKUP).waitFor();
  await page.reload();
  await at("echo").getByText(MARKUP).waitFor();
});

test("a click runs an action, and its failure is shown", async () => {
  const { page, folder, at } = await show([]);
  const exec = (/** @type {string} */ path) => ({ events: { click: { exec: path, args: { message: "Saved" } } } });
  const children = [node("good", "action", {}, exec(`${folder}/.actions/notify`)), node("bad", "action", {}, exec("/m/nothing"))];
  await grasp.run(`cat > ${folder}/tree`, node("root", "view", {}, { children }));
  await at("good").click();
  await page.getByText("Saved").waitFor();
  await at("bad").click();
  await page.getByText("No such file").waitFor();
});

test("each kind of node is drawn, and the others are degraded", async () => {
  await grasp.run(`cd /m; echo '[{"city":"Oslo","sales":3},{"city":"Lima","sales":20}]' > rows.json
    echo '<svg xmlns="http://www.w3.org/2000/svg" width="30" height="30"><circle cx="15" cy="15" r="15" fill="teal"/></svg>' > dot.svg`);
  const charts = ["line", "area", "bar", "pie", "doughnut", "gauge"].map((variant) => node(variant, "chart", { variant, height: 120 }, { src: "/m/rows.json" }));
  const { page, nextEvent, at } = await show([
    node("charts", "view", { layout: "grid" }, { children: charts }),
    node("table", "table", {}, { src: "/m/rows.json", events: { select: {} } }),
    node("text", "text", { format: "markdown", content: `**Bold** [link](javascript:alert%281%29) ${MARKUP}` }),
    node("picture", "media", { src: "/m/dot.svg" }),
    node("clock", "time", { mode: "countdown", target: "2001-01-01", expiredLabel: "Over" }),
    node("editor", "editor", { content: "draft" }),
    node("list", "afs-list", {}, { src: "/data" }),
    node("calendar", "calendar", { events: [{ title: "Launch" }] }),
    node("strange", "hologram", {}, { children: [node("inner", "text", { content: "Inside" })] }),
    node("ask", "overlay", { mode: "confirm", title: "Sure?" }, { state: { open: true }, events: { confirm: {} } }),
  ]);
  await page.getByRole("button", { name: "OK" }).click();
  assert.equal((await nextEvent()).event, "confirm");
  await at("table").getByText("Lima").click();
  assert.deepEqual((await nextEvent()).data, { city: "Lima", sales: 20 });
  await grasp.run(`echo '{"city":"Pune","sales":7}' > /m/rows.json`);
  await at("table").getByText("Pune").waitFor();
  await at("bar").locator("text", { hasText: "Pune" }).waitFor();
  await at("list").getByText("sh/").click();
  await at("list").getByText("2.sh").waitFor();
  await page.waitForFunction("document.querySelector('.aup-media img').naturalWidth === 30");
  assert.deepEqual(await Promise.all(["clock", "strange"].map((id) => at(id).textContent())), ["Over", "Inside"]);
  assert.equal(await at("calendar").locator("td").textContent(), "Launch");
  assert.equal(await at("editor").locator("textarea").inputValue(), "draft");
  assert.deepEqual(await Promise.all(["strong", "a, img"].map((tags) => at("text").locator(tags).count())), [1, 0]);
  assert.equal(await page.locator(".failure").count(), 0);
});

test("the example keeps a table and a chart up to date", async () => {
  const [terminal, page] = [await grasp.open("/"), await grasp.open("/live/files")];
  await terminal.getByLabel("Command").pressSequentially("bash /examples/dashboard.sh /data\n");
  await page.getByRole("cell", { name: "34", exact: true }).waitFor();
  await grasp.run("touch /data/one-more.rs");
  await page.getByRole("cell", { name: "35", exact: true }).waitFor();
  assert.equal(await page.locator(".aup-chart rect").count(), 6);
  await page.setViewportSize({ width: 1120, height: 560 });
  await grasp.photograph(page, "dashboard");
});

// Uses the health page as a person would, in headless Chromium.
//
//   node report-page.mjs file PATH MARKUP   500 skills, of which `marked` has MARKUP in each text
//   node report-page.mjs live URL TOKEN     a server on which `invoice_read` has had 19 calls,
//                                           and `ledger_post` is suspended
//
// It runs `chromium` from PATH, or the browser that CHROMIUM names.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [mode, target, detail] = process.argv.slice(2);
const address = mode === "file" ? pathToFileURL(target).href : target;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
const page = await browser.newPage({
  colorScheme: "light",
  httpCredentials: mode === "live" ? { username: "anyone", password: detail } : undefined,
});
page.setDefaultTimeout(120_000);

// A breach of the content security policy shows in the console.
const troubles = [];
page.on("console", (message) => troubles.push(message.text()));
page.on("pageerror", (error) => troubles.push(error.message));
page.on("request", (request) => request.url().startsWith(address) || troubles.push(request.url()));

const shown = () => page.locator("tbody tr:not([hidden]) a").allTextContents();
const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);

async function fitsEveryWidth() {
  for (const width of [340, 800, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
}

async function file() {
  await page.clock.install();
  await page.goto(address);
  const all = await shown();
  assert.deepEqual([all.length, ...all.slice(0, 2)], [500, "fax_send", "marked"]);
  assert.equal(await page.locator("tbody tr:first-child .heat i").count(), 30);
  assert.ok((await page.isHidden("#old")) && (await page.isHidden("#filtered")));
  await fitsEveryWidth();

  await page.click('[data-term="tag:documents"]');
  await page.fill("#search", `${await page.inputValue("#search")} TAG:Finance`);
  assert.deepEqual(await shown(), ["invoice_read"]);
  await page.fill("#search", "tag:fin");
  assert.ok(await page.isVisible("#nothing"));
  await page.fill("#search", "");
  await page.click('[data-term="is:red"]');
  await page.click('[data-term="is:yellow"]');
  assert.equal(await page.textContent("#shown"), "The search “is:yellow” shows 1 of 500 skills. It hides 1 red.");
  assert.ok(await page.isVisible("#filtered"));

  await page.click('a[href="#marked@1"]');
  assert.ok(await page.isHidden("#overview"));
  for (const part of [".description", ".notice", ".facts", ".goal", ".callers", ".errors", ".versions"]) {
    const text = await page.innerText(`.passport:target ${part}`);
    assert.ok(text.includes(detail), `${part} has ${text}`);
  }
  const scores = await page.locator(".passport:target .scores b").allTextContents();
  assert.deepEqual(scores, ["99.30%", "99.30%", "not measured", "95.00%", "0.50"]);
  assert.equal(await page.locator(".passport:target .trends .line").count(), 3);
  assert.equal(await page.locator("img").count(), 0);
  await fitsEveryWidth();
  await page.click(".passport:target .back");
  assert.ok(await page.isVisible("#overview"));

  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.click("#theme");
  assert.equal(await background(), light);

  await backAndForth();
  await addresses();
  await phone();
  await page.clock.fastForward(3 * 3600_000);
  assert.match(await page.innerText("#old"), /These figures are old: .* UTC, 3 hours ago/);
}

async function backAndForth() {
  await page.click("#clear");
  await page.fill("#search", "region");
  const link = page.locator('a[href="#stock_find_region8@1"]');
  await link.focus();
  const scrolled = await page.evaluate(() => scrollY);
  assert.ok(scrolled > 1000);
  await page.keyboard.press("Enter");
  await page.waitForSelector(".passport:target h2:focus");
  await page.goBack();
  await page.waitForSelector('a[href="#stock_find_region8@1"]:focus');
  assert.equal(await page.evaluate(() => scrollY), scrolled);

  await page.keyboard.press("Enter");
  await page.click(".passport:target .back");
  await page.waitForSelector('a[href="#stock_find_region8@1"]:focus');
  await page.fill("#search", "fax");
  await page.goBack();
  await page.goBack();
  await page.waitForFunction(() => document.querySelector("#search").value === "region");
  assert.equal(new URL(page.url()).searchParams.get("q"), "region");
  assert.ok(!(await shown()).includes("fax_send"));
  await page.click("#clear");
}

async function addresses() {
  await page.evaluate(() => (location.hash = "fax_sned@1"));
  await page.waitForSelector("#unknown");
  assert.equal(await page.innerText("#unknown"), "There is no skill “fax_sned@1” on this page.");
  assert.ok(await page.isVisible("#overview"));
  await page.evaluate(() => (location.hash = "fax_send"));
  await page.waitForSelector('[id="fax_send@1"]');
  assert.ok(await page.isHidden("#unknown"));
  await page.click(".passport:target .back");
}

async function phone() {
  await page.setViewportSize({ width: 360, height: 640 });
  await page.evaluate(() => scrollTo(0, 0));
  const row = await page.locator("tbody tr").first().boundingBox();
  assert.ok(row.y + row.height < 640, `the first skill ends at ${row.y + row.height}`);
  const label = page.locator("tbody .number").first().evaluate((it) => getComputedStyle(it, "::before").content);
  assert.match(await label, /compliance/);
}

async function failOnce() {
  const params = { name: "invoice_read", arguments: { date: "2026-03-01", is_torn: true } };
  await page.request.post(`${address}mcp`, {
    headers: { authorization: `Bearer ${detail}`, accept: "application/json, text/event-stream" },
    data: { jsonrpc: "2.0", id: 1, method: "tools/call", params },
  });
}

/** Lets half a minute pass, again and again, until the page shows this. */
async function updateUntil(selector) {
  for (let tries = 0; !(await page.isVisible(selector)); tries++) {
    assert.ok(tries < 200, `${selector} does not show`);
    // Time must pass in the page only between its requests, or they would time out.
    const ended = Promise.race(["requestfinished", "requestfailed"].map((event) => page.waitForEvent(event, { timeout: 2000 })));
    await page.clock.fastForward(30_000);
    await ended.catch(() => {});
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

async function live() {
  await page.clock.install();
  await page.setViewportSize({ width: 1280, height: 300 });
  await page.goto(address);
  await page.evaluate(() => (window.isSameDocument = true));
  await page.click('[data-term="is:suspended"]');
  assert.deepEqual(await shown(), ["ledger_post"]);
  assert.deepEqual(await page.locator(".lights b").allTextContents(), ["0", "0", "1", "0", "1"]);

  // The row that turns red moves up, while somebody is typing.
  await page.fill("#search", "tag:finance");
  await page.keyboard.press("ArrowLeft");
  const scrolled = await page.evaluate(() => (scrollTo(0, 100), scrollY));
  await failOnce();
  await updateUntil("tbody .light.red");
  assert.deepEqual(await shown(), ["invoice_read", "ledger_post"]);
  const place = () => [document.activeElement.id, document.activeElement.selectionStart, scrollY];
  assert.deepEqual(await page.evaluate(place), ["search", "tag:financ".length, scrolled]);

  await page.click('a[href="#invoice_read@1"]');
  await updateUntil('.passport:target .errors :text("1 now")');
  await page.evaluate(() => scrollTo(0, 200));
  for (const [answer, cause] of [
    [(route) => route.abort(), "does not answer"],
    [(route) => route.fulfill({ status: 503 }), "the status 503"],
    [(route) => route.fulfill({ body: "Please log in." }), "another page"],
  ]) {
    await page.route(address, answer);
    await updateUntil(`#old:has-text("${cause}")`);
    assert.match(await page.innerText("#old"), /^These figures are old: they are from 2.* UTC/);
    await page.unroute(address);
  }
  troubles.splice(0, Infinity, ...troubles.filter((it) => !it.startsWith("Failed to load resource")));
  await failOnce();
  await updateUntil('.passport:target .errors :text("2 now")');
  assert.ok(await page.isHidden("#old"));
  assert.ok(await page.isVisible(".passport:target h2:focus"));
  assert.deepEqual(await page.evaluate(() => [window.isSameDocument, scrollY]), [true, 200]);
}

try {
  await { file, live }[mode]();
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}

// Uses the health page as a person would, in headless Chromium.
//
//   node report-page.mjs file PATH MARKUP   500 skills, of which `marked` has MARKUP in each text
//   node report-page.mjs live URL TOKEN     a server on which `invoice_read` has had 19 calls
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
  await page.goto(address);
  const all = await shown();
  assert.deepEqual([all.length, ...all.slice(0, 2)], [500, "fax_send", "marked"]);
  assert.equal(await page.locator("tbody tr:first-child .heat i").count(), 30);
  await fitsEveryWidth();

  await page.click('[data-term="tag:documents"]');
  await page.fill("#search", `${await page.inputValue("#search")} TAG:Finance`);
  assert.deepEqual(await shown(), ["invoice_read"]);
  await page.fill("#search", "tag:fin");
  assert.ok(await page.isVisible("#nothing"));
  await page.fill("#search", "");
  await page.click('[data-term="is:red"]');
  await page.click('[data-term="is:yellow"]');
  assert.equal(await page.textContent("#shown"), "1 of 500 skills");

  await page.click('a[href="#marked@1"]');
  assert.ok(await page.isHidden("#overview"));
  for (const part of [".description", ".notice", ".facts", ".goal", ".callers", ".errors", ".versions"]) {
    const text = await page.innerText(`.passport:target ${part}`);
    assert.ok(text.includes(detail), `${part} has ${text}`);
  }
  const scores = await page.locator(".passport:target .scores b").allTextContents();
  assert.deepEqual(scores, ["99.30%", "not measured", "95.00%", "0.50"]);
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
}

async function live() {
  await page.clock.install();
  await page.goto(address);
  await page.click('[data-term="tag:documents"]');
  const light = page.locator("tbody tr:not([hidden]) .light");
  assert.equal(await light.textContent(), "not measured");

  const params = { name: "invoice_read", arguments: { date: "2026-03-01", is_torn: true } };
  await page.request.post(`${address}mcp`, {
    headers: { authorization: `Bearer ${detail}`, accept: "application/json, text/event-stream" },
    data: { jsonrpc: "2.0", id: 1, method: "tools/call", params },
  });
  await Promise.all([page.waitForEvent("load"), page.clock.fastForward(30_000)]);
  assert.equal(await light.textContent(), "red");
}

try {
  await { file, live }[mode]();
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}

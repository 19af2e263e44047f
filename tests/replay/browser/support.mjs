// What the tests of the report share. Each is run as: node NAME_test.mjs VIDMM
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {after, before, describe} from 'node:test';

import {Browser} from './browser.mjs';

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const page = new Browser();
const folder = mkdtempSync(`${tmpdir()}/vidmm-report-`);
let replays = 0;

export function suite(name, defineTests) {
  describe(name, () => {
    before(() => page.start(folder));
    after(async () => {
      await page.stop();
      rmSync(folder, {recursive: true, maxRetries: 10});
    });
    defineTests();
  });
}

export class Trace {
  lines = ['{"op":"trace","version":1}'];

  // The number of the last line.
  get line() { return this.lines.length; }

  op(op, keys) {
    this.lines.push(JSON.stringify({op, ...keys}));
    return this;
  }

  repeat(count, step) {
    for (let index = 0; index < count; ++index) step(this, index);
    return this;
  }

  buffer(id, size, keys) { return this.op('buffer', {id, size, ...keys}); }
  // A side of 512 takes 1 MiB.
  image(id, side, keys) { return this.op('image', {id, format: 'R8G8B8A8_UNORM', width: side, height: side, ...keys}); }
  write(id, keys) { return this.op('write', {id, ...keys}); }
  use(...read) { return this.op('use', {read}); }
  draw(...write) { return this.op('use', {write}); }
  destroy(id) { return this.op('destroy', {id}); }
  submit() { return this.op('submit'); }
  frames(count = 1) { return this.repeat(count, () => this.op('frame')); }
}

// Returns the figures of --json, and the report's path.
export function replay(trace, options = '', name = 'trace.jsonl') {
  const report = `${folder}/${++replays}.html`;
  writeFileSync(`${folder}/${name}`, `${trace.lines.join('\n')}\n`);
  const words = options.split(' ').filter(Boolean);
  const device = words.includes('--verify') ? 'host' : 'null';
  const printed = execFileSync(process.argv[2],
      ['replay', `${folder}/${name}`, '--device', device, '--json', '--report', report, ...words], {stdio: 'pipe'});
  return {figures: JSON.parse(printed), report};
}

// What must hold of any page at any time.
export async function checkPage(figures) {
  assert.deepEqual(page.problems.splice(0), []);
  const found = await page.run(() => ({
    state: document.body.dataset.state,
    figures: all('[data-figure]').map(({dataset}) => [dataset.figure, Number(dataset.value)]),
    junk: /NaN|undefined|Infinity|\bnull\b|\[object/.exec(one('main').innerHTML),
    charts: all('#charts svg').length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  }));
  assert.equal(found.state, 'drawn');
  assert.equal(found.figures.length, 12);
  for (const [key, value] of found.figures) assert.equal(value, figures[key], `${key} differs from --json`);
  assert.equal(found.junk, null);
  assert.ok(found.charts >= 3);
  assert.equal(found.overflow, 0);
}

// Replays, and opens the report. `plant` changes its text first.
export async function open(trace, options, {width, name, plant} = {}) {
  const {figures, report} = replay(trace, options, name);
  if (plant) writeFileSync(report, plant(readFileSync(report, 'utf8')));
  await page.open(report, width);
  await checkPage(figures);
  return figures;
}

export const chooseFrame = (frame) => page.type('#frame-number', frame);
export const chosenFrame = () => page.run(() => Number(one('#frame-number').value));

export async function assertSays(selector, ...parts) {
  const text = await page.text(selector);
  for (const part of parts) assert.ok(text.includes(part), `${selector} lacks "${part}": ${text}`);
}

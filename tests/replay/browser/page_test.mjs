// The report can be read and worked: by mouse, keyboard and finger, and through its address.
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {it} from 'node:test';

import {KiB, MiB, Trace, assertSays, checkPage, chooseFrame, chosenFrame, open, page, suite} from './support.mjs';

const hostile = {lines: [readFileSync(new URL('hostile.jsonl', import.meta.url), 'utf8')]};
const HOSTILE_OPTIONS = '--budget 4MiB --residence required --lag';
const HOSTILE_NAMES = [
  '</script><script>window.injected = 1</script>',
  '<!-- <script>',
  '<img src=x onerror="window.injected = 1">',
  '"\'\\ &amp; ${1} \u2028 \u202e',
];

// Frame 7001 is the costliest.
const long = new Trace().frames(7001).buffer(1, MiB, {name: 'spike'}).frames().buffer(2, KiB, {name: 'next'}).frames(1998);

// It has stalls and a wide table of resources. Every tenth frame uploads more than the last.
const busy = new Trace().buffer(1, 64, {dynamic: true}).write(1).repeat(200, (trace, frame) => {
  if (frame % 10 === 0) trace.buffer(2 + frame, (frame + 1) * KiB).use(1).write(1);
  trace.frames();
});

async function checkHostilePage(plant) {
  const figures = await open(hostile, HOSTILE_OPTIONS, {name: '<b><!--.hostile', plant});
  for (const name of HOSTILE_NAMES) {
    const isShown = await page.run((name) => ['#resources', '#leaks'].every((id) => one(id).textContent.includes(name)), name);
    assert.ok(isShown, 'a name is not shown as text');
  }
  await assertSays('h1', '<b><!--.hostile');
  for (let frame = 0; frame <= figures.frames; ++frame) {
    await chooseFrame(frame);
    await checkPage(figures);
  }
  await chooseFrame(4);
  await assertSays('#frame-body', 'to make room', ' for "\'\\ &amp;');
  await page.hover('#map rect');
  await assertSays('#tip', ' in block ');
  await page.click('#map rect');
  assert.ok(await page.run(() => !window.injected && !one('img')), 'a name became markup');
}

// What a reader would want back after a reload.
const place = () => page.run(() => ({
  frame: one('#frame-number').value,
  axis: all('text', one('#charts svg')).map((label) => label.textContent).join(),
  order: textOf(one('[aria-sort]')),
}));
const untilInSight = (selector) => page.until((selector) => isInSight(one(selector)), selector);
const focusedText = () => page.run(() => document.activeElement === document.body ? null : textOf(document.activeElement));

suite('The page', () => {
  it('shows an empty trace', async () => {
    await open(new Trace());
    await assertSays('#leaks', 'Every resource was destroyed');
  });

  it('keeps names as text', () => checkHostilePage());

  it('fails these checks when it has a fault', async () => {
    const faults = [
      ['html(\'bdi\', {class: \'name\'', 'Object.assign(html(\'i\', {}), {innerHTML: name}) ?? $&', /not shown as text|Content Security/],
      ['figure(\'frames\', data.frames', '$& + 1', /frames differs/],
      ['document.body.dataset.state = \'drawn\';', '$& missing();', /missing is not defined/],
    ];
    for (const [right, wrong, failure] of faults) {
      await assert.rejects(checkHostilePage((text) => text.replace(right, wrong)), failure);
    }
  });

  it('shows long names and line numbers whole', async () => {
    const folder = 'Content/Environment/Forest/Textures/';
    const names = [`${folder}T_Oak_D`, `${folder}T_Oak_N`, `${folder.repeat(6)}T_Elm_D`, `${'W'.repeat(120)}_N`];
    const trace = new Trace().repeat(100000, (trace) => trace.op('use'));
    names.forEach((name, index) => trace.buffer(index + 1, 3 * MiB, {name}).use(index + 1).write(index + 1));
    for (const width of [1280, 390]) {
      await open(trace.frames(), '--budget 4MiB --residence required --lag', {width});
      for (const id of ['#frame', '#resources', '#stalls', '#leaks']) await assertSays(id, 'T_Oak_D', 'T_Oak_N', 'T_Elm_D', 'W_N');
      await assertSays('#frame-body', '100002');
      // A phone scrolls the wide tables, but not the frame's panel.
      const clipped = await page.run((selector) => all(selector).filter((element) => {
        const isCut = element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 0;
        return isCut || element.getBoundingClientRect().right > element.closest('section').getBoundingClientRect().right;
      }).map(textOf), width > 600 ? '.name, td' : '#frame .name, #frame td');
      assert.deepEqual(clipped, []);
    }
  });

  it('shows the frame that is typed, clicked or stepped to in a long trace', async () => {
    await open(long);
    assert.equal(await chosenFrame(), 7001);
    await assertSays('#frame-body', 'spike');
    for (const frame of [7002, 7003, 7002, 0, 8999]) {
      await chooseFrame(frame);
      assert.equal(await chosenFrame(), frame);
      await assertSays('#frame-place', `to ${frame + 2 + (frame > 7001 ? 2 : 0)}`);
    }
    await page.click('#costliest button');
    await page.press('ArrowRight');
    await assertSays('#frame-body', 'next');
    await page.drag('#charts svg', 0.2, 0.2);
    assert.ok(await chosenFrame() > 500 && await chosenFrame() < 2500);
    await page.drag('#charts svg', 0.2, 0.4);
    assert.equal(await page.text('#costliest'), '');
  });

  it('says so when it has not kept a frame', async () => {
    const forget = (text) => text.replace('new Map(data.other_frames', '$&.slice(0, 0)');
    await open(long, '', {plant: forget});
    await chooseFrame(7002);
    assert.equal(await chosenFrame(), 7002);
    await assertSays('#frame', 'too long to keep the details', 'is 7001');
  });

  it('keeps the frame, zoom, order and section through a reload and Back', async () => {
    await open(busy, '--lag');
    const start = await place();
    await page.drag('#charts svg', 0.2, 0.6);
    await chooseFrame(55);
    await page.click('#resources th button', 'Put off');
    const chosen = await place();
    for (const key of Object.keys(start)) assert.notEqual(chosen[key], start[key]);

    await page.click('nav a', 'Stalls');
    await page.reload();
    await untilInSight('#stalls');
    assert.deepEqual(await place(), chosen);
    const address = await page.run(() => location.href);

    await page.click('.stall a');
    await untilInSight('#frame');
    assert.equal(await chosenFrame(), 0);
    for (const section of ['section=stalls', 'order=Put+off']) {
      await page.run(() => history.back());
      await page.until((end) => location.hash.endsWith(end) && one('#frame-number').value === '55', section);
      assert.deepEqual(await place(), chosen);
    }

    await open(new Trace());
    await page.open(address.replace('file://', ''));
    await untilInSight('#stalls');
    assert.deepEqual(await place(), chosen);
  });

  it('makes do with any address', async () => {
    const figures = await open(busy);
    for (const [address, frame] of [['frame=99999&zoom=900-3', 200], ['frame=-1&zoom=x&section=tip&order=<b>', 190],
                                    ['zoom=0-25', 20], ['leaks', 190]]) {
      await page.run((address) => new Promise((resolve) => {
        addEventListener('hashchange', () => resolve());
        location.hash = address;
      }), address);
      assert.equal(await chosenFrame(), frame);
      await checkPage(figures);
    }
    await untilInSight('#leaks');
  });

  it('can be worked with the keyboard alone', async () => {
    await open(busy, '--lag', {width: 640});
    const whole = await place();
    await page.tabTo('#zoom-in');
    await page.press('Enter');
    assert.notEqual((await place()).axis, whole.axis);
    await page.tabTo('#zoom-all');
    await page.press('Enter');
    assert.deepEqual([await place(), await focusedText()], [whole, 'Show all']);
    await page.tabTo('#charts');
    await page.press('+');
    assert.notEqual((await place()).axis, whole.axis);
    // The page opens at the costliest frame, which may be the first.
    const step = whole.frame === '0' ? 1 : -1;
    await page.press('-', step > 0 ? 'ArrowRight' : 'ArrowLeft');
    assert.deepEqual(await place(), {...whole, frame: String(Number(whole.frame) + step)});

    await page.tabTo('#costliest button:nth-of-type(2)');
    const frame = await focusedText();
    await page.press('Enter');
    assert.deepEqual([await chosenFrame(), await focusedText()], [Number(frame), frame]);

    await page.tabTo('#map-block');
    await page.press('ArrowDown');
    await assertSays('#block-contents', 'Block ');

    await page.tabTo('#resources .scroll');
    await page.press('ArrowRight');
    await page.until(() => one('#resources .scroll').scrollLeft > 0);
    assert.equal(await chosenFrame(), Number(frame));
    await page.tabTo('#resources th:not([aria-sort]) button');
    const order = await focusedText();
    await page.press('Enter');
    assert.deepEqual([(await place()).order, await focusedText()], [order, order]);

    await page.tabTo('#resources td a');
    await page.press('Enter');
    assert.ok(await page.run(() => document.activeElement === one('#frame') && isInSight(one('#frame'))));
  });

  it('answers a tap in sight on a phone', async () => {
    await open(busy, '--lag', {width: 390});
    for (const [chart, share] of [['first-child', 0.4], ['last-child', 0.7]]) {
      const before = await chosenFrame();
      await page.tap(`#charts figure:${chart} svg`, share);
      await page.until((before) => Number(one('#frame-number').value) !== before, before);
      await untilInSight('#readout');
      await assertSays('#readout', `Frame ${await chosenFrame()}.`);
    }
    await page.tap('#readout a');
    await untilInSight('#frame-verdict');
    await assertSays('#frame-body', 'committed');
    await page.tap('#map .block:has(rect)');
    await page.until(() => one('#block-contents td') && isInSight(one('#block-contents td')));
  });
});

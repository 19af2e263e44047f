// The report's advice fits the resource, and following any of it removes the stall.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {KiB, MiB, Trace, open, page, replay, suite} from './support.mjs';

// Each case has a trace that stalls, and for each piece of advice the trace that follows it. A
// string is the options that follow it instead. Null is a setting that a replay does not offer.
const frames = (create, step) => create(new Trace()).frames().repeat(6, (trace, frame) => step(trace, frame).frames());

function ordinary(create, mode) {
  const both = (trace) => create(create(trace, 1), 2);
  return {
    stall: 'put off: busy',
    trace: frames(both, (trace) => trace.use(1).write(1, {mode}).use(1)),
    advice: {
      'before the batch first uses it': frames(both, (trace) => trace.write(1, {mode}).use(1).use(1)),
      'after the batch is submitted': frames(both, (trace) => trace.use(1).submit().write(1, {mode}).use(1)),
      'write the new to a second': frames(both, (trace, frame) => {
        const [old, fresh] = frame % 2 ? [2, 1] : [1, 2];
        return trace.use(old).write(fresh, {mode}).use(fresh);
      }),
    },
  };
}

function dynamicImage(mode) {
  const create = (trace) => trace.image(1, 64, {dynamic: true}).write(1, {mode: 'discard'});
  return {
    stall: 'put off: busy',
    trace: frames(create, (trace) => trace.use(1).write(1, {mode}).use(1)),
    advice: {'with discard': frames(create, (trace) => trace.use(1).write(1, {mode: 'discard'}).use(1))},
  };
}

function dynamicBuffer(options) {
  const create = (trace) => trace.buffer(1, 4 * KiB, {dynamic: true}).write(1, {mode: 'discard'});
  const writes = (mode) =>
    frames(create, (trace, frame) => trace.write(1, {mode, offset: 64 * frame, size: 64}).use(1));
  return {
    stall: 'waited: busy',
    options,
    trace: writes('sync'),
    advice: {'with discard': writes('discard'), 'with no-overwrite': writes('no_overwrite')},
  };
}

// The open batch holds the room that the second resource needs.
function noRoom(residence, target) {
  const trace = (residence) =>
    new Trace().buffer(1, 6 * MiB, {residence: 'required'}).use(1).image(2, 1024, {residence, target}).draw(2).frames();
  return {
    stall: 'put off: make room',
    options: '--budget 8MiB',
    trace: trace(residence),
    advice: {...target ? {} : {'Make it preferred': trace('preferred')}, 'Raise the budget': '--budget 32MiB'},
  };
}

function discards(size, modeOf) {
  return new Trace().buffer(1, size, {dynamic: true}).repeat(4, (trace) =>
    trace.repeat(24, (_, turn) => trace.write(1, {mode: modeOf(turn), offset: 64 * turn, size: 64}).use(1)).frames());
}

const uploads = (framesBetween) =>
  new Trace().repeat(10, (trace, index) => trace.image(index + 1, 1448).frames(framesBetween)).frames();

const CASES = {
  'an image that is written between two uses': ordinary((trace, id) => trace.image(id, 64)),
  'a target that is written between two uses': ordinary((trace, id) => trace.image(id, 64, {target: true})),
  'a buffer that is written between two uses': ordinary((trace, id) => trace.buffer(id, 4 * KiB)),
  'a no-overwrite of an ordinary buffer': ordinary((trace, id) => trace.buffer(id, 4 * KiB), 'no_overwrite'),
  'a plain write to a dynamic image': dynamicImage('sync'),
  'a no-overwrite of a dynamic image': dynamicImage('no_overwrite'),
  'a plain write to a dynamic buffer': dynamicBuffer(''),
  'a plain lock of a dynamic buffer in Direct3D': dynamicBuffer('--via wddm'),
  'a required image without room': noRoom('required', false),
  'a pinned image without room': noRoom('pinned', false),
  'a required target without room': noRoom('required', true),
  'discards of a large buffer': {
    stall: 'waited: rename limit',
    trace: discards(16 * MiB, () => 'discard'),
    advice: {
      'no larger than what one discard writes': discards(2 * KiB, () => 'discard'),
      'append with no-overwrite': discards(16 * MiB, (turn) => turn ? 'no_overwrite' : 'discard'),
      'Raise rename_limit': null,
    },
  },
  'many uploads at once': {
    stall: 'put off: staging limit',
    trace: uploads(0),
    advice: {'Spread the uploads': uploads(1), 'Raise staging_limit': null},
  },
};

const stallsShown = () => page.run(() => all('.stall').map((stall) =>
  ({title: textOf(stall.firstChild), helps: all('.helps li', stall).map(textOf), text: textOf(stall)})));

suite('Advice', () => {
  for (const [name, {stall, options = '', trace, advice}] of Object.entries(CASES)) {
    it(`removes the stall of ${name}`, async () => {
      await open(trace, `--lag ${options}`);
      const shown = (await stallsShown()).find(({title}) => title.startsWith(stall));
      assert.ok(shown, `there is no "${stall}"`);
      for (const help of shown.helps) {
        assert.ok(Object.keys(advice).some((words) => help.includes(words)), `does not fit: ${help}`);
      }
      for (const [words, remedy] of Object.entries(advice)) {
        assert.ok(shown.helps.some((help) => help.includes(words)), `lacks "${words}"`);
        if (remedy === null) continue;
        const {figures} = typeof remedy === 'string' ? replay(trace, `--lag ${remedy}`) : replay(remedy, `--lag ${options}`);
        assert.deepEqual([figures.cpu_waits, figures.splits], [0, 0], words);
      }
    });
  }

  it('keeps resources that need different advice apart', async () => {
    const trace = new Trace().image(1, 64, {name: 'atlas'}).buffer(2, 64, {dynamic: true, name: 'vertices'});
    await open(trace.write(2).use(1).write(1).use(2).write(2).frames());
    const shown = await stallsShown();
    const adviceFor = (name) => shown.filter(({text}) => text.includes(name)).flatMap(({helps}) => helps).join();
    assert.match(adviceFor('vertices'), /discard/);
    assert.match(adviceFor('atlas'), /^(?!.*discard).*before the batch/);
  });
});

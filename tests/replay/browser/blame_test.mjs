// The report blames the program only for what it did, and each count leads to its causes.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {KiB, MiB, Trace, assertSays, chooseFrame, chosenFrame, open, page, suite} from './support.mjs';

const LAGS = ['', '--lag'];
const NO_STALLS = 'No call of the program waited or was put off';

function bytesIn(text) {
  if (text === 'no copy') return 0;
  const [, number, unit] = /([\d.]+) (B|KiB|MiB|GiB)/.exec(text);
  return number * 1024 ** ['B', 'KiB', 'MiB', 'GiB'].indexOf(unit);
}

// For each cause in the frame's panel, its sentence and the cells of its items.
const causes = () => page.run(() => all('.causes tbody').map(({rows: [cause, ...items]}) =>
  ({sentence: textOf(cause), items: items.map((row) => [...row.cells].map(textOf))})));

// The name, count and growth of each group of survivors.
async function leaks() {
  await page.click('#leaks details:not([open]) summary');
  return (await page.rows('#leaks tbody tr')).map(([name, count, , growth]) => [name, count, growth]);
}

suite('Blame', () => {
  describe('The replayer\'s own work', () => {
    it('is not the program\'s cost', async () => {
      const trace = new Trace().repeat(6, (trace, index) => trace.image(index + 1, 2048, {target: true})).draw(1, 2).frames();
      trace.image(7, 512, {name: 'wall'}).use(7).frames();
      trace.op('offer', {id: 1}).frames(3).op('trim').op('reclaim', {id: 1}).frames();
      for (const options of [...LAGS, '--lag --via wddm']) {
        const figures = await open(trace, options);
        assert.ok(figures.splits > 1);
        assert.equal(await chosenFrame(), 1);
        assert.deepEqual((await page.rows('#resources tbody tr')).map(([name]) => name), ['wall']);
        await assertSays('#own-work', '112.0 MiB to fill render targets');
        await assertSays('#stalls', NO_STALLS);
        await chooseFrame(0);
        await assertSays('#frame', 'Nothing of the program\'s crossed the bus', '96.0 MiB to fill render targets');
      }
    });

    it('includes an upload\'s stall behind the fillings, but not behind other uploads', async () => {
      const trace = (target) => new Trace().repeat(4, (trace, index) => trace.image(index + 1, 2000, {target})).image(5, 1024).frames();
      for (const lag of LAGS) {
        assert.ok((await open(trace(true), lag)).splits > 0);
        await assertSays('#stalls', NO_STALLS);
        assert.doesNotMatch(await page.text('#stalls'), /Early submissions/);
        await open(trace(false), lag);
        await assertSays('#stalls', 'put off: staging limit', ...lag ? ['waited: staging limit'] : []);
      }
    });

    it('includes moves of a target only until the program draws to it', async () => {
      const trace = new Trace().image(1, 1024, {target: true, name: 'unused'}).image(2, 1024, {target: true, name: 'drawn'});
      trace.draw(2).frames(4).op('budget', {bytes: MiB}).frames(4).op('trim').frames();
      await open(trace, '--budget 16MiB');
      await assertSays('#own-work', 'to move targets');
      assert.deepEqual((await page.rows('#resources tbody tr')).map(([name]) => name), ['drawn']);
      await assertSays('#resources', 'Paged out');
    });

    it('includes the early submissions of verification', async () => {
      const trace = new Trace().buffer(1, 64, {dynamic: true}).write(1, {mode: 'discard'}).use(1);
      assert.equal((await open(trace.write(1, {mode: 'no_overwrite'}).use(1).frames(), '--verify --lag')).splits, 1);
      await assertSays('#own-work', '1 early submission');
      assert.doesNotMatch(await page.text('#stalls'), /Early submissions/);
    });
  });

  describe('A frame\'s items', () => {
    it('include what was used in system memory', async () => {
      await open(new Trace().buffer(1, 12 * MiB, {name: 'terrain'}).frames().use(1).submit().use(1).frames(), '--budget 4MiB');
      assert.equal(await chosenFrame(), 1);
      await assertSays('#frame', 'Estimated cost 2.1 ms, 100% of it in uses of system memory', 'terrain');
    });

    it('add up to each cause, in a few groups', async () => {
      const names = (index) => index < 150 ? `rock ${index}` : index < 200 ? 'grass' : String.fromCharCode(0x4e00 + index);
      const trace = new Trace().repeat(300, (trace, index) => trace.buffer(index + 1, (64 + index % 7) * KiB, {name: names(index)}));
      trace.repeat(2, () => trace.repeat(300, (_, index) => trace.use(index + 1).submit())).frames();
      for (const lag of LAGS) {
        await open(trace, `--budget 8MiB --residence required ${lag}`);
        const moves = (await causes()).filter(({sentence}) => /uploaded|paged/.test(sentence));
        assert.ok(moves.length >= 3);
        for (const {sentence, items} of moves) {
          const listed = items.reduce((bytes, [, amount]) => bytes + bytesIn(amount), 0);
          assert.ok(Math.abs(listed - bytesIn(sentence)) <= 0.03 * listed, `${listed} bytes are listed for: ${sentence}`);
          assert.ok(items.length <= 10);
        }
        const uploads = moves.find(({sentence}) => sentence.includes('uploaded')).items.map(([label]) => label).join('\n');
        assert.match(uploads, /^14\d more named rock #\n50 more named grass\n.*\nAll others .99$/m);
      }
    });
  });

  describe('A count', () => {
    it('of offers that were dropped and never reclaimed leads to them', async () => {
      const trace = new Trace().buffer(1, MiB, {name: 'shadow cache'}).buffer(2, MiB, {name: 'kept'}).frames(2);
      trace.op('offer', {id: 2, priority: 'high'}).op('reclaim', {id: 2});
      const reclaimed = trace.line;
      trace.op('offer', {id: 1, priority: 'low'}).frames(3).op('trim');
      const dropped = trace.line;
      await open(trace.frames(), '--lag');
      await assertSays('#offers details[open]', 'Dropped, low', 'shadow cache', `frame 5, line ${dropped}`);
      await page.click('#offers tr:nth-child(2) td:nth-child(4) button');
      await assertSays('#offers', 'kept', `frame 2, line ${reclaimed}`);
      await page.click('#offers details[open] a');
      await assertSays('#frame-body', 'dropped', 'shadow cache');
    });

    it('of one rare stall among many leads to it', async () => {
      const trace = new Trace().repeat(40, (trace, index) => trace.buffer(index + 1, 64, {dynamic: true}).write(index + 1));
      const commonStalls = () => trace.repeat(40, (_, index) => trace.use(index + 1).write(index + 1)).frames();
      trace.repeat(3, commonStalls).buffer(50, 6 * MiB, {residence: 'required'}).use(50);
      const line = trace.buffer(51, 6 * MiB, {residence: 'pinned', name: 'rare'}).line;
      trace.frames().repeat(3, commonStalls);
      for (const lag of LAGS) {
        await open(trace, `--budget 10MiB ${lag}`);
        const rare = await page.run(() => all('.stall').map(textOf).filter((text) => text.includes('make room')));
        assert.ok(rare.length > 0);
        for (const text of rare) assert.match(text, new RegExp(`rare[^]*frame 3, line ${line}`));
        await assertSays('#stalls', '32 more resources', ...lag ? ['waited: busy', 'Longest waits'] : []);
      }
    });

    it('of a stall in a long trace leads to its own frame, beside a costlier one', async () => {
      const trace = new Trace().buffer(1, 64, {dynamic: true, name: 'cursor'}).write(1).frames(3000);
      const line = trace.buffer(2, 8 * MiB).frames().use(1).write(1).line;
      trace.frames(2000);
      for (const [options, list] of [['', '.stall'], ['--via wddm', '#splits']]) {
        await open(trace, options);
        await assertSays(list, 'cursor', `frame 3001, line ${line}`);
        await page.click(`${list} a`);
        assert.equal(await chosenFrame(), 3001);
        await assertSays('#frame-body', String(line));
      }
    });
  });

  describe('Leaks', () => {
    const textures = (nameOf) => new Trace().repeat(30, (trace, index) => trace.image(index + 1, 512, {name: nameOf(index)}));
    const word = (index) => `T_${String.fromCharCode(97 + index % 26, 97 + index / 26)}`;

    it('lead with the group that grows', async () => {
      const cases = [
        [word, () => 'decal', 'decal'],
        [word, (frame) => `decal 0x${(0xfa00 + frame).toString(16)}`, 'decal #'],
        [(index) => `texture ${index}`, (frame) => `texture ${30 + frame}`, 'texture #'],
        [() => undefined, () => undefined, 'id #'],
      ];
      for (const [innocent, leaked, shown] of cases) {
        await open(textures(innocent).repeat(300, (trace, frame) => trace.image(100 + frame, 64, {name: leaked(frame)}).frames()));
        const [first, ...others] = await leaks();
        assert.deepEqual(first, [shown, '300', '16.0 KiB']);
        assert.ok(others.length > 0 && others.every(([, , growth]) => growth === '\u2013'));
      }
    });

    it('tell a slow or late leak from loading and from a pool', async () => {
      const trace = new Trace().repeat(400, (trace, frame) => {
        if (frame < 20) trace.buffer(1000 + frame, MiB, {name: `level ${frame}`});
        trace.buffer(2000 + frame, 256 * KiB, {name: 'particles'});
        if (frame >= 50) trace.destroy(2000 + frame - 50);
        if (frame % 100 === 7) trace.buffer(3000 + frame, KiB + frame, {name: 'slow'});
        if (frame >= 380) trace.buffer(4000 + frame, KiB, {name: 'late'});
        trace.frames();
      });
      await open(trace, '--lag');
      assert.deepEqual((await leaks()).map(([name, , growth]) => [name, growth !== '\u2013']),
                       [['late', true], ['slow', true], ['level #', false], ['particles', false]]);
    });
  });
});

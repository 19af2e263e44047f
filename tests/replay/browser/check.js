// Runs inside a report, and leaves its verdict on the root element. It sees only what a reader sees.
// test.sh defines `printed`, the output of --json, and `traceKind`.
(() => {
  const problems = [];
  addEventListener('error', (event) => problems.push(`script error: ${event.message}`));
  addEventListener('securitypolicyviolation', (event) => problems.push(`loads ${event.blockedURI}`));

  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const textOf = (selector) => one(selector).textContent.replaceAll('\u00a0', ' ');
  const expect = (holds, problem) => holds || problems.push(problem);
  const expectText = (selector, part) => expect(textOf(selector).includes(part), `${selector} lacks ${part}`);
  const chosenFrame = () => Number(one('#frame-number').value);

  function point(element, type, share) {
    const box = element.getBoundingClientRect();
    element.dispatchEvent(new PointerEvent(type, {clientX: box.left + share * box.width, bubbles: true}));
  }

  function drag(from, to) {
    const chart = one('#charts svg');
    point(chart, 'pointerdown', from);
    point(chart, 'pointermove', to);
    point(chart, 'pointerup', to);
  }

  function chooseFrame(frame) {
    one('#frame-number').value = frame;
    one('#frame-number').dispatchEvent(new Event('change'));
  }

  function checkAnyPage() {
    expect(document.body.dataset.state === 'drawn', 'the page was not drawn');
    expect(all('[data-figure]').length === 12, 'a figure is missing');
    for (const {dataset} of all('[data-figure]')) {
      expect(Number(dataset.value) === printed[dataset.figure], `${dataset.figure} differs from --json`);
    }
    expect(!/NaN|undefined|Infinity|\[object/.test(one('main').innerHTML), 'a value is not a number');
    expect(all('#charts svg').length >= 3, 'a chart is missing');
    expectText('#charts', 'frame');
  }

  function checkHostilePage() {
    const names = [
      '<\/script><\u0073cript>window.injected = 1<\/script>',
      '<\!-- <\u0073cript>',
      '<img src=x onerror="window.injected = 1">',
      '"\'\\ &amp; ${1} \u2028 \u202e',
    ];
    for (const name of names) {
      expect(textOf('#resources').includes(name) && textOf('#leaks').includes(name), 'a name is not shown as text');
    }
    expectText('h1', '<b>\ufffd<\!--.hostile');
    expectText('#leaks', '6 resources');
    expectText('#offers', 'Most bytes lost');
    expectText('#stalls', 'put off: busy');

    chooseFrame(4);
    expectText('#frame-body', '1.4 MiB paged out to make room');
    expectText('#frame-body', ` for ${names[3]}`);
    dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight'}));
    expect(chosenFrame() === 5 && one('#map-frame').value === '5', 'the arrow key does not choose a frame');
    for (const patch of all('#map rect')) point(patch, 'pointermove', 0.5);
    expectText('#tip', ' in block ');
    all('#resources th button').at(-1).click();
    expectText('#resources tbody tr', 'dynamic buffer');
    for (let frame = 0; frame <= printed.frames; ++frame) {
      chooseFrame(frame);
      checkAnyPage();
    }
    expect(!window.injected && !one('img'), 'a name became markup');
  }

  function checkLongPage() {
    expect(chosenFrame() === 7001, 'the costliest frame is not the first one shown');
    expectText('#frame-body', 'spike');
    drag(0.2, 0.2);
    expect(chosenFrame() > 500 && chosenFrame() < 2500, 'a click does not choose a frame');
    drag(0.2, 0.4);
    expect(!one('#zoom-out').hidden && all('#costliest button').length === 0, 'a drag does not zoom');
    one('#zoom-out').click();
    one('#costliest button').click();
    expect(chosenFrame() === 7001, 'the button does not choose its frame');
  }

  addEventListener('load', () => {
    try {
      checkAnyPage();
      if (traceKind === 'empty') expectText('#leaks', 'Every resource was destroyed');
      if (traceKind === 'hostile') checkHostilePage();
      if (traceKind === 'long') checkLongPage();
    } catch (error) {
      problems.push(String(error));
    }
    document.documentElement.dataset.verdict = [...new Set(problems)].join('; ') || 'passed';
  });
})();

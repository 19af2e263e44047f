// Drives one page of a headless Chromium over the DevTools protocol, with real keys, clicks and taps.
import {spawn} from 'node:child_process';
import {once} from 'node:events';

const KEY_CODES = {Tab: 9, Enter: 13, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40};
const PATIENCE_MS = 20000;

// These run in the page, for the functions that `run` sends there.
const HELPERS = `
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const textOf = (element) => element.innerText.replaceAll('\\u00a0', ' ').trim();
  const isInSight = (element) => {
    const box = element.getBoundingClientRect();
    return box.height > 0 && box.top >= -1 && box.top < innerHeight - 10;
  };`;

export class Browser {
  problems = [];  // Script errors, and what the page tried to load.
  #process;
  #session;
  #answers = new Map();
  #lastId = 0;
  #onLoad = () => {};

  async start(folder) {
    // The sandbox cannot start as root, or in most containers. No name resolves.
    this.#process = spawn('chromium', [
      '--headless', '--no-sandbox', '--disable-gpu', '--disable-dev-shm-usage', '--disable-background-networking',
      '--host-resolver-rules=MAP * ~NOTFOUND', '--disable-smooth-scrolling', '--remote-debugging-pipe',
      `--user-data-dir=${folder}/profile`,
    ], {env: {...process.env, HOME: folder}, stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
    let unread = '';
    this.#process.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
    const {targetId} = await this.send('Target.createTarget', {url: 'about:blank'});
    this.#session = (await this.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log']) await this.send(`${domain}.enable`);
  }

  async stop() {
    this.#session = undefined;
    this.send('Browser.close');
    await once(this.#process, 'exit');
  }

  #receive({id, method, params, result, error}) {
    if (id) this.#answers.get(id)(error ? Promise.reject(new Error(error.message)) : result);
    if (method === 'Page.loadEventFired') this.#onLoad();
    if (method === 'Runtime.exceptionThrown') this.problems.push(params.exceptionDetails.exception.description);
    if (method === 'Log.entryAdded' && params.entry.level === 'error') this.problems.push(params.entry.text);
  }

  send(method, params = {}) {
    const id = ++this.#lastId;
    this.#process.stdio[3].write(`${JSON.stringify({id, method, params, sessionId: this.#session})}\0`);
    return new Promise((resolve) => this.#answers.set(id, resolve));
  }

  async #load(method, params) {
    const loaded = new Promise((resolve) => this.#onLoad = resolve);
    await this.send(method, params);
    await loaded;
  }

  // The path must differ from the last one. A narrow page is a phone's.
  async open(path, width = 1280) {
    const mobile = width < 600;
    await this.send('Emulation.setDeviceMetricsOverride', {width, height: 800, deviceScaleFactor: 1, mobile});
    await this.send('Emulation.setTouchEmulationEnabled', {enabled: mobile});
    await this.#load('Page.navigate', {url: `file://${path}`});
  }

  reload() {
    return this.#load('Page.reload');
  }

  // Calls a function in the page.
  async run(code, ...values) {
    const expression = `{${HELPERS} (${code})(...${JSON.stringify(values)})}`;
    const {result, exceptionDetails} =
        await this.send('Runtime.evaluate', {expression, returnByValue: true, awaitPromise: true});
    if (exceptionDetails) throw new Error(`${code}: ${exceptionDetails.exception.description}`);
    return result.value;
  }

  async until(code, ...values) {
    for (const start = Date.now(); !await this.run(code, ...values);) {
      if (Date.now() - start > PATIENCE_MS) throw new Error(`never true: ${code} of ${values}`);
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }

  text(selector) {
    return this.run((selector) => textOf(one(selector)), selector);
  }

  // The text of each cell of each row.
  rows(selector) {
    return this.run((selector) => all(selector).map((row) => [...row.cells].map(textOf)), selector);
  }

  async press(...keys) {
    for (const key of keys) {
      const text = key === 'Enter' ? '\r' : key.length === 1 ? key : undefined;
      const event = {key, windowsVirtualKeyCode: KEY_CODES[key]};
      await this.send('Input.dispatchKeyEvent', {type: 'keyDown', text, ...event});
      await this.send('Input.dispatchKeyEvent', {type: 'keyUp', ...event});
    }
  }

  async tabTo(selector) {
    for (let presses = 0; !await this.run((selector) => document.activeElement.matches(selector), selector); ++presses) {
      if (presses === 200) throw new Error(`the Tab key does not reach ${selector}`);
      await this.press('Tab');
    }
  }

  // Replaces the text of a field.
  async type(selector, text) {
    await this.run((selector) => (one(selector).focus(), one(selector).select()), selector);
    await this.press(...String(text), 'Enter');
  }

  // The point at a share of the width of the first element that matches and has that text.
  #pointIn(selector, share, text) {
    return this.run((selector, share, text) => {
      const element = all(selector).find((each) => text === null || textOf(each) === text);
      element.scrollIntoView({block: 'center'});
      const box = element.getBoundingClientRect();
      return {x: box.left + share * box.width, y: box.top + box.height / 2};
    }, selector, share, text);
  }

  async drag(selector, from, to, text) {
    const send = async (type, share) => this.send('Input.dispatchMouseEvent',
        {type, button: 'left', clickCount: 1, ...await this.#pointIn(selector, share, text)});
    await send('mousePressed', from);
    await send('mouseReleased', to);
  }

  click(selector, text) {
    return this.drag(selector, 0.5, 0.5, text);
  }

  async hover(selector) {
    await this.send('Input.dispatchMouseEvent', {type: 'mouseMoved', ...await this.#pointIn(selector, 0.5)});
  }

  async tap(selector, share = 0.5, text) {
    const point = await this.#pointIn(selector, share, text);
    await this.send('Input.dispatchTouchEvent', {type: 'touchStart', touchPoints: [point]});
    await this.send('Input.dispatchTouchEvent', {type: 'touchEnd', touchPoints: []});
  }
}

// The data, and how it becomes text. Names only ever enter the page as text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);

const sum = (values) => values.reduce((a, b) => a + b, 0);
const most = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const descending = (items, weigh) => [...items].sort((a, b) => weigh(b) - weigh(a));

const BUS_KINDS = ['uploaded', 'used in system memory', 'paged in', 'paged out'];

function unpackTotal([kindIndex, reasonIndex, count, bytes, ns]) {
  const kind = data.kinds[kindIndex];
  const busNs = BUS_KINDS.includes(kind) ? bytes / data.bus_bytes_per_ns : 0;
  const reason = reasonIndex ? data.reasons[reasonIndex] : '';
  return {kind, reason, count, bytes, ns, cost: kind === 'waited' ? ns : busNs};
}

class EventTotals {
  constructor(packed) {
    this.list = packed.map(unpackTotal);
    this.cost = sum(this.list.map((total) => total.cost));
  }

  // For all reasons together.
  of(kind) {
    const all = {count: 0, bytes: 0, ns: 0, cost: 0};
    for (const total of this.list) {
      if (total.kind !== kind) continue;
      all.count += total.count;
      all.bytes += total.bytes;
      all.ns += total.ns;
      all.cost += total.cost;
    }
    return all;
  }
}

const resources = data.resources.map(([name, id, what, bytes, line, frame, lastUsed]) =>
  ({name, id, what, bytes, line, frame, lastUsed}));
const replayTotals = new EventTotals(data.totals);
const statistics = data.accounts.map(([resource, totals]) =>
  ({resource: resources[resource], totals: new EventTotals(totals)}));

// A column stands for `span` frames, and has the details of the costliest.
const span = data.frames_in_a_column;
const columns = data.columns.map(([frame, firstLine, lastLine, ns, live, packed, rows, peaks]) => {
  const totals = new EventTotals(packed);
  return {frame, firstLine, lastLine, ns, live, totals, rows, peaks: peaks ? new EventTotals(peaks) : totals};
});
const columnOf = (frame) => clamp(Math.floor(frame / span), 0, columns.length - 1);

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
const bytePower = (bytes) => clamp(Math.floor(Math.log2(bytes) / 10), 0, BYTE_UNITS.length - 1);
const formatCount = new Intl.NumberFormat('en-US').format;
const counted = (count, noun, plural = `${noun}s`) => `${formatCount(count)} ${count === 1 ? noun : plural}`;
const formatShare = (part, whole, digits = 0) => `${(whole ? 100 * part / whole : 0).toFixed(digits)}%`;

function formatBytes(bytes) {
  const power = bytePower(bytes);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)}\u00a0${BYTE_UNITS[power]}`;
}

function formatTime(ns) {
  if (ns >= 1e9) return `${(ns / 1e9).toFixed(2)}\u00a0s`;
  if (ns > 0 && ns < 1e4) return '<0.01\u00a0ms';
  return `${(ns / 1e6).toFixed(ns && ns < 1e6 ? 2 : 1)}\u00a0ms`;
}

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(key, value);
    else if (value !== undefined) element.setAttribute(key, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== null));
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const show = (id, ...children) => {
  byId(id).replaceChildren();
  fill(byId(id), {}, children);
};

const note = (...children) => html('p', {class: 'note'}, children);
const colorOf = (name) => `var(--${name.replaceAll(' ', '-')}, var(--compacted))`;
const swatch = (color, isLine) =>
  html('span', {class: isLine ? 'swatch line' : 'swatch', style: `background:${colorOf(color)}`});

function nameOf(resource) {
  if (!resource) return html('span', {class: 'note', title: 'No live resource of the trace'}, '\u2014');
  const title = `${resource.name}\nid ${resource.id}, ${resource.what}, ${formatBytes(resource.bytes)}`;
  return html('bdi', {class: 'name', title}, resource.name);
}

// A field is {title, cell: (item) => content, number?, heading?: content, sorted?}.
function table(fields, items) {
  const classOf = (field) => field.number ? 'number' : undefined;
  const head = fields.map((field) =>
    html('th', {'class': classOf(field), 'aria-sort': field.sorted ? 'descending' : undefined},
         field.heading ?? field.title));
  const rows = items.map((item) =>
    html('tr', {}, fields.map((field) => html('td', {class: classOf(field)}, field.cell(item)))));
  return html('div', {class: 'scroll'},
              html('table', {}, html('thead', {}, html('tr', {}, head)), html('tbody', {}, rows)));
}

function showTip(event, ...lines) {
  const tip = byId('tip');
  show('tip', lines.map((line) => html('div', {}, line)));
  tip.hidden = false;
  const place = (at, size, room) => `${Math.max(0, at + size + 24 > room ? at - size - 12 : at + 12)}px`;
  tip.style.left = place(event.clientX, tip.offsetWidth, innerWidth);
  tip.style.top = place(event.clientY, tip.offsetHeight, innerHeight);
}

function hideTip() {
  byId('tip').hidden = true;
}


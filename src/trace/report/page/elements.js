// Builds the page's elements. Names only ever enter it as text nodes.

const byId = (id) => document.getElementById(id);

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

// Replaces an element's contents. The focus goes to the successor with the same `data-key`, or else
// to the section.
function show(id, ...children) {
  const parent = byId(id);
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren();
  fill(parent, {}, children);
  if (!focused || focused === parent) return;
  const successor = [...parent.querySelectorAll('[data-key]')].find((each) => each.dataset.key === focused.dataset.key);
  (successor ?? parent.closest('[tabindex]')).focus({preventScroll: true});
}

const aside = (...children) => html('span', {class: 'note'}, children);
const note = (...children) => html('p', {class: 'note'}, children);
const heading = (title, remark) => html('div', {class: 'heading'}, html('h2', {}, title), aside(remark));
const joined = (parts, separator) => parts.map((part, index) => index ? [separator, part] : part);
const orDash = (value, format) => value ? format(value) : '\u2013';
const colorOf = (name) => `var(--${name.replaceAll(' ', '-')}, var(--compacted))`;
const swatch = (color, isLine) =>
  html('span', {class: isLine ? 'swatch line' : 'swatch', style: `background:${colorOf(color)}`});

// A name is never cut. It wraps, by choice after the separators of a path.
const nameText = (name, title) =>
  html('bdi', {class: 'name', title}, name.split(/(?<=[/\\])/).map((part) => [part, html('wbr', {})]));

function nameOf(resource) {
  if (!resource) return aside('no resource of the trace');
  return nameText(resource.name, `id ${resource.id}, ${resource.what}, ${formatBytes(resource.bytes)}`);
}

// A field is {title, cell: (item) => content, number?, heading?: content, sorted?}. The table takes
// the focus, so that the keyboard can scroll it.
function table(label, fields, items) {
  const classOf = (field) => field.number ? 'number' : undefined;
  const head = fields.map((field) =>
    html('th', {'class': classOf(field), 'aria-sort': field.sorted ? 'descending' : undefined},
         field.heading ?? field.title));
  const rows = items.map((item) =>
    html('tr', {}, fields.map((field) => html('td', {class: classOf(field)}, field.cell(item)))));
  return html('div', {'class': 'scroll', 'tabindex': 0, 'role': 'group', 'aria-label': label},
              html('table', {}, html('thead', {}, html('tr', {}, head)), html('tbody', {}, rows)));
}

// For items that have a `resource`, which may be missing.
const NAME_FIELD = {title: 'Resource', cell: ({resource}) => nameOf(resource)};
const SHAPE_FIELDS = [
  {title: 'Id', number: true, cell: ({resource}) => resource?.id ?? ''},
  {title: 'Kind', cell: ({resource}) => html('span', {class: 'note kind'}, resource?.what ?? '')},
  {title: 'Size', number: true, cell: ({resource}) => resource ? formatBytes(resource.bytes) : ''},
];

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


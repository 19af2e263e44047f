// What the reader has chosen. The address keeps it, as in #frame=12&zoom=0-99&section=stalls.

const SECTIONS = ['frames', 'frame', 'blocks', 'resources', 'stalls', 'offers', 'leaks'];
// `first` and `end` are columns. `order` is the title of a measure, and may be empty like `section`.
const view = {frame: 0, first: 0, end: columns.length, section: '', order: ''};

const isZoomed = () => view.end - view.first < columns.length;
const costliestInView = () => descending(columns.slice(view.first, view.end), (column) => column.totals.cost);

function isOnScreen(id) {
  const box = byId(id).getBoundingClientRect();
  return box.bottom > 0 && box.top < innerHeight;
}

function addressOf({frame, first, end, section, order}) {
  const keys = new URLSearchParams({frame});
  if (end - first < columns.length) keys.set('zoom', `${first * span}-${lastFrameOf(end - 1)}`);
  if (order) keys.set('order', order);
  if (section) keys.set('section', section);
  return `#${keys}`;
}

// What is missing or makes no sense gets its default. A section's name alone will do.
function viewAt(address) {
  const keys = new URLSearchParams(address.slice(1));
  const [, from = 0, to = data.frames] = /^(\d+)-(\d+)$/.exec(keys.get('zoom')) ?? [];
  const first = columnOf(Math.min(from, to));
  const end = columnOf(Math.max(from, to)) + 1;
  const frame = /^\d+$/.test(keys.get('frame')) ?
      Math.min(Number(keys.get('frame')), data.frames) :
      descending(columns.slice(first, end), (column) => column.totals.cost)[0].frame;
  const section = SECTIONS.find((id) => id === keys.get('section') || keys.get(id) === '') ?? '';
  return {frame, first, end, section, order: keys.get('order') ?? ''};
}

// `width` columns with the frame in their middle.
function zoomAround(frame, width) {
  const count = clamp(width, 1, columns.length);
  const first = clamp(columnOf(frame) - (count >> 1), 0, columns.length - count);
  return {first, end: first + count};
}

// The change of view that chooses a frame, and brings it into the charts.
function atFrame(wanted) {
  const frame = clamp(wanted, 0, data.frames);
  const isInside = columnOf(frame) >= view.first && columnOf(frame) < view.end;
  return {frame, ...isInside ? {} : zoomAround(frame, view.end - view.first)};
}

function setView(change) {
  const before = {...view};
  Object.assign(view, change);
  drawView(before);
}

function enterSection() {
  if (!view.section) return;
  byId(view.section).scrollIntoView();
  byId(view.section).focus({preventScroll: true});
}

const saveView = () => history.replaceState(null, '', addressOf(view));

// A change in place. A reload should not go back to a section that the reader has left.
function changeView(change) {
  setView({...change, section: view.section && isOnScreen(view.section) ? view.section : ''});
  saveView();
}

// A move to another part of the page, which the browser's Back undoes.
function visit(change) {
  saveView();
  setView(change);
  if (location.hash !== addressOf(view)) history.pushState(null, '', addressOf(view));
  enterSection();
}

function followAddress() {
  setView(viewAt(location.hash));
  enterSection();
}

// `change` is called when the link is followed, since the view may have changed by then.
function link(change, ...children) {
  const aim = (event) => event.currentTarget.setAttribute('href', addressOf({...view, ...change()}));
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(change());
  };
  return html('a', {href: addressOf({...view, ...change()}), pointerenter: aim, focus: aim, click}, children);
}

const sectionLink = (section, ...children) => link(() => ({section}), children);
const frameLink = (frame) => link(() => ({...atFrame(frame), section: 'frame'}), String(frame));
const siteText = (frame, line) => html('span', {class: 'nowrap'}, 'frame ', frameLink(frame), `, line ${line}`);


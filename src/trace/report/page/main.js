// Puts the page together, and listens to its controls.

const zoomBy = (factor) => zoomAround(view.frame, Math.ceil(factor * (view.end - view.first)));
// By the id of each button. Each gives a change of view.
const ZOOMS = {'zoom-in': () => zoomBy(0.5), 'zoom-out': () => zoomBy(2), 'zoom-all': () => zoomBy(Infinity)};
const KEYS = {
  'ArrowLeft': () => atFrame(view.frame - 1),
  'ArrowRight': () => atFrame(view.frame + 1),
  '+': ZOOMS['zoom-in'],
  '=': ZOOMS['zoom-in'],
  '-': ZOOMS['zoom-out'],
  '0': ZOOMS['zoom-all'],
};

// Draws what differs from the view `before`.
function drawView(before) {
  const differs = (...keys) => keys.some((key) => view[key] !== before[key]);
  if (differs('first', 'end')) {
    hideTip();
    drawCharts();
    // A disabled button would drop the focus.
    byId('zoom-in').ariaDisabled = view.end - view.first === 1;
    byId('zoom-out').ariaDisabled = byId('zoom-all').ariaDisabled = !isZoomed();
  }
  if (differs('frame', 'first', 'end')) drawCostliest();
  if (differs('frame')) {
    plots.forEach((plot) => plot.moveCursor());
    drawFrame();
    drawMapNear(view.frame);
  }
  if (differs('order')) drawResources();
}

// Tables and fields keep their own keys, and nothing changes where the reader cannot see it.
function onKey(event) {
  if (!Object.hasOwn(KEYS, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target.closest?.('input, select, .scroll') || !['frames', 'blocks'].some(isOnScreen)) return;
  event.preventDefault();
  // Browsers ignore a flood of new addresses, so a held key saves only when it is let go.
  (event.repeat ? setView : changeView)(KEYS[event.key]());
}

function listen() {
  for (const [id, zoom] of Object.entries(ZOOMS)) byId(id).addEventListener('click', () => changeView(zoom()));
  const number = fill(byId('frame-number'), {max: data.frames}, []);
  number.addEventListener('change', () => {
    if (number.value !== '') changeView(atFrame(Math.round(number.valueAsNumber)));
    number.value = view.frame;
  });
  addEventListener('keydown', onKey);
  addEventListener('keyup', (event) => Object.hasOwn(KEYS, event.key) && saveView());
  addEventListener('hashchange', followAddress);
  new ResizeObserver(() => {
    if (plots[0].width !== byId('charts').clientWidth) requestAnimationFrame(drawCharts);
  }).observe(byId('charts'));
}

document.title = `${data.trace} \u2013 vidmm report`;
Object.assign(view, viewAt(location.hash));
show('trace', data.trace);
show('settings', data.settings.join(' \u00b7 '));
show('sections', ['Frames', 'Blocks', 'Resources', 'Stalls', 'Offers', 'Leaks'].map((title) =>
  sectionLink(title.toLowerCase(), title)));
show('chart-hint', 'Click or use \u2190 \u2192 to choose a frame. Drag or use + \u2212 to zoom.',
     span > 1 ? ` Each step is the worst of ${formatCount(span)} frames.` : '');
drawTiles();
setUpMap();
drawStalls();
drawOffers();
drawLeaks();
drawView({});
enterSection();
listen();
document.body.dataset.state = 'drawn';

// Puts the page together. The chosen frame is kept in the address, as #frame=12.

function showColumn(index) {
  view.chosen = clamp(index, 0, columns.length - 1);
  if (view.chosen < view.first || view.chosen >= view.end) {
    const width = view.end - view.first;
    const first = clamp(view.chosen - (width >> 1), 0, columns.length - width);
    zoom(first, first + width);
  }
  plots.forEach((plot) => plot.moveCursor());
  drawFrame();
  drawMapNear(columns[view.chosen].frame);
}

function chooseColumn(index) {
  showColumn(index);
  location.replace(`#frame=${columns[view.chosen].frame}`);
}

function followAddress() {
  const match = /^#frame=(\d+)$/.exec(location.hash);
  if (match) showColumn(columnOf(Number(match[1])));
  return Boolean(match);
}

function listen() {
  byId('zoom-out').addEventListener('click', () => zoom(0, columns.length));
  const number = fill(byId('frame-number'), {max: data.frames}, []);
  number.addEventListener('change', () => {
    const step = Math.round(Number(number.value)) - columns[view.chosen].frame;
    // The field's arrows must get out of a column of several frames.
    chooseColumn(Math.abs(step) === 1 ? view.chosen + step : columnOf(Number(number.value)));
  });
  addEventListener('keydown', (event) => {
    const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (!step || event.altKey || event.metaKey || event.target.matches?.('input, select')) return;
    event.preventDefault();
    chooseColumn(view.chosen + step);
  });
  addEventListener('hashchange', followAddress);
  new ResizeObserver(() => {
    if (plots[0].width !== byId('charts').clientWidth) requestAnimationFrame(drawCharts);
  }).observe(byId('charts'));
}

document.title = `${data.trace} \u2013 vidmm report`;
show('trace', data.trace);
show('settings', data.settings.join(' \u00b7 '));
show('chart-hint', 'Click or use \u2190 \u2192 to choose a frame; drag to zoom.',
     span > 1 ? ` Each step is the worst of ${formatCount(span)} frames.` : '');
drawTiles();
setUpMap();
drawResources();
drawStalls();
drawOffers();
drawLeaks();
drawCharts();
if (!followAddress()) showColumn(columnOf(costliestInView()[0].frame));
listen();
document.body.dataset.state = 'drawn';

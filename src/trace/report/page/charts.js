// The charts, which share one axis of frames.

const MARGIN = {left: 58, right: 12, top: 8, bottom: 18};
const UNITS = {
  bytes: {
    format: formatBytes,
    choose: (top) => ({size: 1024 ** bytePower(top), name: BYTE_UNITS[bytePower(top)]}),
  },
  time: {format: formatTime, choose: () => ({size: 1e6, name: 'ms'})},
  count: {format: formatCount, choose: () => ({size: 1, name: 'calls'})},
};

// The first gauge is all video memory, which a lone video heap would only repeat.
const hasOneVideoHeap = data.gauges.filter((gauge) => gauge.video).length === 2;
const shownGauges = data.gauges.filter((gauge, index) =>
  index === 0 || (most(gauge.committed) > 0 && !(gauge.video && hasOneVideoHeap)));

// A layer is {name, values, shape: 'bar' | 'area' | 'line'}. Bars are stacked.
const bars = (name, value) => ({name, shape: 'bar', values: columns.map(value)});

function gaugeChart(gauge, index) {
  const layers = [
    {name: 'committed', shape: 'area', values: gauge.committed},
    {name: 'used', shape: 'area', values: gauge.used},
  ];
  if (index === 0) layers.push({name: 'live', shape: 'line', values: columns.map((column) => column.live)});
  // A budget far above everything else would flatten the chart.
  const peak = most(layers.map((layer) => most(layer.values)));
  const budget = {name: 'budget', shape: 'line', values: gauge.budget, ceiling: 3 * peak};
  const isFar = gauge.budget.every((bytes) => bytes > budget.ceiling);
  return {
    title: gauge.name,
    remark: isFar ? `budget ${formatBytes(gauge.budget.at(-1))}, above the chart` : '',
    unit: UNITS.bytes,
    height: index === 0 ? 132 : 84,
    layers: isFar ? layers : [...layers, budget],
  };
}

function describeCharts() {
  const peakBytes = (kind) => bars(kind, (column) => column.peaks.of(kind).bytes);
  const peakCount = (kind) => bars(kind, (column) => column.peaks.of(kind).count);
  const extras = [
    {title: 'Used in system memory', unit: UNITS.bytes, height: 84, layers: [peakBytes('used in system memory')]},
    {title: 'Stalls', unit: UNITS.count, height: 84, layers: ['waited', 'put off'].map(peakCount)},
  ];
  return [
    {
      title: 'Cost',
      remark: `the bus at ${data.bus_bytes_per_ns} GB/s, and measured waits`,
      unit: UNITS.time,
      height: 124,
      layers: [...BUS_KINDS, 'waited'].map((kind) => bars(kind, (column) => column.totals.of(kind).cost)),
    },
    ...shownGauges.map(gaugeChart),
    {title: 'Paging', unit: UNITS.bytes, height: 100, layers: ['paged in', 'paged out', 'compacted'].map(peakBytes)},
    ...extras.filter((chart) => chart.layers.some((layer) => most(layer.values) > 0)),
  ];
}

const charts = describeCharts();

// The least of 1, 2 or 5 times a power of ten that covers `range` in `count` steps.
function tickStep(range, count) {
  const power = 10 ** Math.floor(Math.log10(range / count));
  return [1, 2, 5, 10].find((factor) => factor * power * count >= range) * power;
}

function heightAt(chart, index) {
  let height = 0;
  for (const {shape, values, ceiling = Infinity} of chart.layers) {
    if (shape === 'bar') height += values[index];
    else if (values[index] <= ceiling) height = Math.max(height, values[index]);
  }
  return height;
}

// Where several columns share two pixels, the tallest stands for them, so no spike is lost.
function binColumns(chart, width) {
  const size = Math.ceil(2 * (view.end - view.first) / width);
  const bins = [];
  for (let first = view.first; first < view.end; first += size) {
    const bin = {first, end: Math.min(first + size, view.end), tallest: first};
    for (let index = first + 1; index < bin.end; ++index) {
      if (heightAt(chart, index) > heightAt(chart, bin.tallest)) bin.tallest = index;
    }
    bins.push(bin);
  }
  return bins;
}

class Plot {
  constructor(chart, width, isLast) {
    this.chart = chart;
    this.width = width;
    this.inner = Math.max(width - MARGIN.left - MARGIN.right, 10);
    this.floor = chart.height - MARGIN.bottom;
    this.bins = binColumns(chart, this.inner);
    const peak = most(this.bins.map((bin) => heightAt(chart, bin.tallest)));
    this.unit = chart.unit.choose(peak);
    this.top = (peak || this.unit.size) * 1.05;
    this.cursor = svg('g', {});
    this.brush = svg('rect', {class: 'brush', y: MARGIN.top, height: this.floor - MARGIN.top, width: 0});
    this.element = svg('svg', {
      'width': width,
      'height': chart.height + (isLast ? 14 : 0),
      'role': 'img',
      'aria-label': `${chart.title} in ${this.unit.name}, by frame`,
      'pointerdown': (event) => this.press(event),
      'pointermove': (event) => this.hover(event),
      'pointerup': (event) => this.release(event),
      'pointercancel': () => this.endDrag(),
      'pointerleave': hideTip,
    }, this.drawAxes(isLast), this.drawLayers(), this.cursor, this.brush);
  }

  x(column) {
    return +(MARGIN.left + this.inner * (column - view.first) / (view.end - view.first)).toFixed(1);
  }

  y(value) {
    return +(this.floor - (this.floor - MARGIN.top) * Math.min(value / this.top, 1)).toFixed(1);
  }

  drawAxes(isLast) {
    const parts = [];
    const range = this.top / this.unit.size;
    const isWhole = this.unit.size === 1;
    const step = Math.max(tickStep(range, this.chart.height > 100 ? 5 : 3.5), isWhole ? 1 : 0);
    for (let tick = 0; tick * step <= range; ++tick) {
      const y = this.y(tick * step * this.unit.size);
      parts.push(svg('line', {class: 'grid', x1: MARGIN.left, x2: MARGIN.left + this.inner, y1: y, y2: y}),
                 svg('text', {'x': MARGIN.left - 6, 'y': y + 4, 'text-anchor': 'end'},
                     String(+(tick * step).toPrecision(6))));
    }
    const middle = (MARGIN.top + this.floor) / 2;
    parts.push(svg('text', {'transform': `translate(11 ${middle}) rotate(-90)`, 'text-anchor': 'middle'},
                   this.unit.name));

    const frameStep = Math.max(1, tickStep((view.end - view.first) * span, this.inner / 70));
    const firstTick = Math.ceil(view.first * span / frameStep) * frameStep;
    for (let frame = firstTick; frame < view.end * span; frame += frameStep) {
      const x = this.x((frame + 0.5) / span);
      parts.push(svg('line', {class: 'grid', x1: x, x2: x, y1: this.floor, y2: this.floor + 4}));
      const anchor = x > this.width - 30 ? 'end' : 'middle';
      parts.push(svg('text', {x, 'y': this.floor + 14, 'text-anchor': anchor}, formatCount(frame)));
    }
    if (isLast) {
      parts.push(svg('text', {'x': MARGIN.left + this.inner / 2, 'y': this.floor + 29, 'text-anchor': 'middle'},
                     'frame'));
    }
    return parts;
  }

  drawLayers() {
    const stacked = this.bins.map(() => 0);
    return this.chart.layers.map((layer) => {
      const color = colorOf(layer.name);
      if (layer.shape === 'bar') return svg('path', {d: this.barPath(layer, stacked), style: `fill:${color}`});
      const steps = this.bins.map(({first, end}) => {
        const value = most(layer.values.slice(first, end));
        return `${this.x(first)} ${this.y(value)}H${this.x(end)}`;
      }).join('L');
      if (layer.shape === 'area') {
        return svg('path', {d: `M${steps}V${this.floor}H${MARGIN.left}Z`, style: `fill:${color}`});
      }
      return svg('path', {d: `M${steps}`, style: `fill:none;stroke:${color};stroke-width:1.5`});
    });
  }

  barPath(layer, stacked) {
    return this.bins.map((bin, place) => {
      const value = layer.values[bin.tallest];
      if (value === 0) return '';
      const bottom = this.y(stacked[place]);
      stacked[place] += value;
      const left = this.x(bin.first);
      const right = this.x(bin.end);
      const gap = right - left > 5 ? 1 : 0;
      return `M${left + gap} ${bottom}V${Math.min(this.y(stacked[place]), bottom - 0.5)}H${right - gap}V${bottom}Z`;
    }).join('');
  }

  moveCursor() {
    this.cursor.replaceChildren();
    const chosen = columnOf(view.frame);
    if (chosen < view.first || chosen >= view.end) return;
    const middle = this.x(chosen + 0.5);
    const width = 4;
    this.cursor.append(
        svg('rect', {class: 'cursor', x: middle - width / 2, width, y: MARGIN.top, height: this.floor - MARGIN.top}),
        svg('path', {class: 'marker', d: `M${middle - 4} 1h8l-4 6Z`}));
  }

  offsetOf(event) {
    return clamp(event.clientX - this.element.getBoundingClientRect().left, MARGIN.left, MARGIN.left + this.inner);
  }

  columnAt(offset) {
    const share = (offset - MARGIN.left) / this.inner;
    return Math.min(view.first + Math.floor(share * (view.end - view.first)), view.end - 1);
  }

  // A thin spike is hard to hit, so the tallest bar within reach is taken.
  aimAt(offset) {
    let best = this.columnAt(offset);
    if (this.chart.layers[0].shape !== 'bar' || this.x(best + 1) - this.x(best) > 5) return best;
    const last = this.columnAt(offset + 4);
    for (let index = Math.max(this.columnAt(offset - 4), view.first); index <= last; ++index) {
      if (heightAt(this.chart, index) > heightAt(this.chart, best)) best = index;
    }
    return best;
  }

  press(event) {
    if (event.button !== 0) return;
    this.dragFrom = this.offsetOf(event);
    if (event.isTrusted) this.element.setPointerCapture(event.pointerId);
  }

  hover(event) {
    const offset = this.offsetOf(event);
    if (this.dragFrom !== undefined) {
      fill(this.brush, {x: Math.min(offset, this.dragFrom), width: Math.abs(offset - this.dragFrom)}, []);
    }
    const index = this.aimAt(offset);
    const title = span === 1 ? `Frame ${formatCount(index)}` : `Frames ${frameRange(index)}, at most`;
    showTip(event, html('b', {}, title), ...this.chart.layers.map((layer) =>
      [swatch(layer.name), `${layer.name}: ${this.chart.unit.format(layer.values[index])}`]));
  }

  endDrag() {
    this.dragFrom = undefined;
    this.brush.setAttribute('width', 0);
  }

  release(event) {
    const from = this.dragFrom;
    if (from === undefined) return;
    const to = this.offsetOf(event);
    this.endDrag();
    if (Math.abs(to - from) < 5) changeView({frame: columns[this.aimAt(to)].frame});
    else changeView({first: this.columnAt(Math.min(from, to)), end: this.columnAt(Math.max(from, to)) + 1});
  }
}

let plots = [];

function drawCharts() {
  const width = byId('charts').clientWidth;
  plots = charts.map((chart) => new Plot(chart, width, chart === charts.at(-1)));
  show('charts', plots.map(({chart, element}) => {
    const legend = chart.layers.map((layer) =>
      html('span', {}, swatch(layer.name, layer.shape === 'line'), layer.name));
    const caption = html('figcaption', {}, chart.title, html('span', {class: 'remark'}, chart.remark ?? ''),
                         html('span', {class: 'legend'}, legend));
    return html('figure', {}, caption, element);
  }));
  plots.forEach((plot) => plot.moveCursor());
}


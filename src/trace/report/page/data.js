// Unpacks the data that page.cpp wrote.

const data = JSON.parse(document.getElementById('data').textContent);

const sum = (values) => values.reduce((a, b) => a + b, 0);
const most = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const descending = (items, weigh) => [...items].sort((a, b) => weigh(b) - weigh(a));

const BUS_KINDS = ['uploaded', 'used in system memory', 'paged in', 'paged out'];

// `frame` and `line` are those of the first event.
function unpackTotal([kindIndex, reasonIndex, count, bytes, ns, frame, line]) {
  const kind = data.kinds[kindIndex];
  const busNs = BUS_KINDS.includes(kind) ? bytes / data.bus_bytes_per_ns : 0;
  const reason = reasonIndex ? data.reasons[reasonIndex] : '';
  return {kind, reason, count, bytes, ns, frame, line, cost: kind === 'waited' ? ns : busNs};
}

function addUp(totals) {
  const all = {count: 0, bytes: 0, ns: 0, cost: 0, frame: 0, line: 0};
  for (const total of totals) {
    if (all.count === 0 || total.line < all.line) Object.assign(all, {frame: total.frame, line: total.line});
    for (const key of ['count', 'bytes', 'ns', 'cost']) all[key] += total[key];
  }
  return all;
}

class EventTotals {
  constructor(packed) {
    this.list = packed.map(unpackTotal);
    this.cost = sum(this.list.map((total) => total.cost));
  }

  // For all reasons together.
  of(kind) {
    return addUp(this.list.filter((total) => total.kind === kind));
  }
}

const resources = data.resources.map(([name, id, what, bytes, line, frame, family]) =>
  ({name, id, what, bytes, line, frame, family}));
const programTotals = new EventTotals(data.totals);
const replayerTotals = new EventTotals(data.replayers);
const statistics = data.accounts.map(([resource, totals]) =>
  ({resource: resources[resource], totals: new EventTotals(totals)}));

// The resources and places behind each sort of stall and offer.
const ledger = data.ledger.map((topic) => ({
  ...topic,
  ...unpackTotal(topic.total),
  sources: topic.sources.map(([total, resource, sites]) =>
    ({...unpackTotal(total), resource: resources[resource], sites})),
}));

const unpackRow = ([total, resource, cause, lastLine, covers, members]) => ({
  ...unpackTotal(total),
  resource: resources[resource],
  cause: resources[cause],
  lastLine,
  covers: ['resource', 'name', 'family', 'rest'][covers],
  members,
});

const unpackFrame = ([frame, firstLine, lastLine, ns, totals, replayers, packedRows]) =>
  ({frame, firstLine, lastLine, ns, totals: new EventTotals(totals), replayers: new EventTotals(replayers), packedRows});

// A column of the charts stands for `span` frames, and has the details of the costliest.
const span = data.frames_in_a_column;
const columns = data.columns.map(([packed, live, peaks]) => {
  const costliest = unpackFrame(packed);
  return {...costliest, live, peaks: peaks ? new EventTotals(peaks) : costliest.totals};
});
const columnOf = (frame) => clamp(Math.floor(frame / span), 0, columns.length - 1);
const lastFrameOf = (index) => Math.min((index + 1) * span - 1, data.frames);
const otherFrames = new Map(data.other_frames.map((packed) => [packed[0], packed]));

// Null if a very long trace has not kept them.
function detailsOf(frame) {
  const column = columns[columnOf(frame)];
  if (column.frame === frame) return column;
  return otherFrames.has(frame) ? unpackFrame(otherFrames.get(frame)) : null;
}


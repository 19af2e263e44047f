// The panel that says what happened in the chosen frame.

const MOVE_REASONS = {
  'needed': 'because a call needed it',
  'make room': 'to make room',
  'budget': 'to get within the budget',
  'hot': 'because it is in use again',
  'compaction': 'to empty a block',
  'trim': 'for a trim',
};
const STALL_REASONS = {
  'busy': ['the resource was still in use by the GPU or the open batch',
           'Write with discard or no-overwrite, or to another buffer.'],
  'make room': ['room in video memory had to be made first',
                'Use less in one batch, make resources preferred, or raise the budget.'],
  'read back': ['a lock needed a copy of what the CPU cannot map', 'Upload instead of locking.'],
  'rename limit': ['the versions of dynamic resources were at their limit',
                   'Discard less in a frame, or raise rename_limit.'],
  'staging limit': ['the uploads under way were at their limit',
                    'Spread uploads over frames, or raise staging_limit.'],
};
const stallReason = (reason) => STALL_REASONS[reason]?.[0] ?? reason;

// Null for what is not worth a sentence.
function sentenceFor({kind, reason, count, bytes}) {
  const size = formatBytes(bytes);
  const moves = `${size} ${kind} ${MOVE_REASONS[reason] ?? `(${reason})`}`;
  switch (kind) {
    case 'uploaded': return `${size} uploaded in ${counted(count, 'write')}`;
    case 'paged in':
    case 'paged out':
    case 'compacted': return `${moves}, in ${counted(count, 'move')}`;
    case 'dropped': return `${moves}, from ${counted(count, 'offer')}`;
    case 'waited': return `${counted(count, 'wait')} for the GPU: ${stallReason(reason)}`;
    case 'put off': return `${counted(count, 'call')} told to submit first: ${stallReason(reason)}`;
    case 'used in system memory': return `${size} used in system memory, in ${counted(count, 'use')}`;
    case 'reclaimed discarded': return `${counted(count, 'offer')} came back discarded (${size})`;
    case 'budget set': return count === 1 ? `The budget was set to ${size}` : `The budget was set ${count} times`;
    case 'trimmed': return 'Memory was trimmed';
    default: return null;
  }
}

const CULPRITS = {
  'uploads': ['uploaded'],
  'uses of system memory': ['used in system memory'],
  'paging': ['paged in', 'paged out'],
  'waits for the GPU': ['waited'],
};
const costliestInView = () => descending(columns.slice(view.first, view.end), (column) => column.totals.cost);

function verdictOn({totals}) {
  if (totals.cost === 0) return html('p', {class: 'verdict'}, 'Nothing crossed the bus or was waited for.');
  const costOf = (culprit) => sum(CULPRITS[culprit].map((kind) => totals.of(kind).cost));
  const [culprit] = descending(Object.keys(CULPRITS), costOf);
  const shares = Object.values(CULPRITS).flat().map((kind) =>
    html('span', {style: `flex:${totals.of(kind).cost / totals.cost};background:${colorOf(kind)}`}));
  return [
    html('p', {class: 'verdict'}, 'Estimated cost ', html('b', {}, formatTime(totals.cost)),
         `, ${formatShare(costOf(culprit), totals.cost)} of it in `, html('b', {}, culprit), '.'),
    html('div', {class: 'share'}, shares),
  ];
}

function causesOf({totals}) {
  const told = descending(totals.list, (total) => total.cost).filter(sentenceFor);
  return html('ul', {class: 'causes'}, told.map((total) =>
    html('li', {}, swatch(total.kind), html('span', {}, sentenceFor(total)),
         html('b', {}, total.cost ? formatTime(total.cost) : ''))));
}

function rowsOf(column) {
  if (column.rows.length === 0) return null;
  const rows = column.rows.map(([total, resource, cause, line]) =>
    ({...unpackTotal(total), resource: resources[resource], cause: resources[cause], line}));
  const what = (row) => html('span', {class: 'nowrap'}, swatch(row.kind), row.kind,
      row.count > 1 ? ` \u00d7${formatCount(row.count)}` : '',
      html('span', {class: 'note'}, row.cause ? [' for ', nameOf(row.cause)] : row.reason && ` (${row.reason})`));
  const amount = (row) => row.kind === 'waited' ? formatTime(row.ns) : row.bytes ? formatBytes(row.bytes) : '';
  return [html('h3', {}, 'Largest items'), table([
    {title: 'Resource', cell: (row) => nameOf(row.resource)},
    {title: 'What', cell: what},
    {title: 'Amount', number: true, cell: amount},
    {title: 'Line', number: true, cell: (row) => String(row.line)},
  ], rows)];
}

function factsOf(column, index) {
  const of = (kind) => column.totals.of(kind);
  const sized = (kind) => `${formatCount(of(kind).count)} (${formatBytes(of(kind).bytes)})`;
  const video = data.gauges[0];
  const facts = [
    ['Video memory',
     `${formatBytes(video.committed[index])} at most${span > 1 ? ' in these frames' : ''}; budget ${formatBytes(video.budget[index])}`],
    ['Submissions', `${formatCount(of('submitted').count)}, and ${formatCount(of('split').count)} early`],
    ['Resources', `created ${sized('created')}, destroyed ${sized('destroyed')}`],
    ['Blocks', `allocated ${sized('block allocated')}, freed ${sized('block freed')}`],
    ['Renames, offers', `${formatCount(of('renamed').count)} renamed, ${formatCount(of('offered').count)} offered`],
    ['Time in this replay', `${formatTime(column.ns)}, ${formatTime(of('paced').ns)} of it pacing`],
  ];
  return [html('h3', {}, 'In all'), html('table', {}, html('tbody', {}, facts.map(([label, text]) =>
    html('tr', {}, html('th', {scope: 'row'}, label), html('td', {}, text)))))];
}

function placeOf(column, index) {
  const parts = [];
  if (column.frame === data.frames) parts.push(data.frames ? 'after the last frame' : 'the trace has no frames');
  if (span > 1) parts.push(`the costliest of ${frameRange(index)}`);
  if (column.firstLine) parts.push(`trace lines ${column.firstLine} to ${column.lastLine}`);
  return parts.join('; ');
}

function drawCostliest() {
  const costliest = costliestInView().slice(0, data.frames < 1e4 ? 8 : 6).filter((column) => column.totals.cost > 0);
  const label = view.end - view.first < columns.length ? 'Costliest in view' : 'Costliest';
  show('costliest', costliest.length ? html('span', {class: 'note'}, label) : null, costliest.map((column) =>
    html('button', {
      'aria-pressed': column === columns[view.chosen],
      'title': formatTime(column.totals.cost),
      'click': () => chooseColumn(columnOf(column.frame)),
    }, String(column.frame))));
}

function drawFrame() {
  const column = columns[view.chosen];
  byId('frame-number').value = column.frame;
  show('frame-place', placeOf(column, view.chosen));
  drawCostliest();
  show('frame-body', verdictOn(column), causesOf(column), rowsOf(column), factsOf(column, view.chosen));
}


// The panel that says what happened in the chosen frame.

const MOVE_REASONS = {
  'needed': 'because a call needed it',
  'make room': 'to make room',
  'budget': 'to get within the budget',
  'hot': 'because it is in use again',
  'compaction': 'to empty a block',
  'trim': 'for a trim',
};
const CULPRITS = {
  'uploads': ['uploaded'],
  'uses of system memory': ['used in system memory'],
  'paging': ['paged in', 'paged out'],
  'waits for the GPU': ['waited'],
};

// Null for what is not worth a sentence.
function sentenceFor({kind, reason, count, bytes}) {
  const size = formatBytes(bytes);
  const why = MOVE_REASONS[reason] ?? `(${reason})`;
  const moves = `${size} ${kind} ${why}`;
  switch (kind) {
    case 'uploaded': return `${size} uploaded in ${counted(count, 'write')}`;
    case 'used in system memory': return `${size} used in system memory, in ${counted(count, 'use')}`;
    case 'paged in':
    case 'paged out':
    case 'compacted':
      return bytes ? `${moves}, in ${counted(count, 'move')}` : `${counted(count, 'move')} back to a clean copy, ${why}`;
    case 'dropped': return `${moves}, from ${counted(count, 'offer')}`;
    case 'waited': return `${counted(count, 'wait')} for the GPU: ${stallReason(reason)}`;
    case 'put off': return `${counted(count, 'call')} told to submit first: ${stallReason(reason)}`;
    case 'reclaimed discarded': return `${counted(count, 'offer')} came back discarded (${size})`;
    case 'budget set': return count === 1 ? `The budget was set to ${size}` : `The budget was set ${count} times`;
    case 'trimmed': return 'Memory was trimmed';
    default: return null;
  }
}

// Empty if the replayer did nothing of its own.
function ownWorkText(totals) {
  const moved = sum(['paged in', 'paged out', 'compacted'].map((kind) => totals.of(kind).bytes));
  const part = (amount, text) => amount ? [text(amount)] : [];
  return [
    ...part(totals.of('uploaded').bytes, (bytes) => `${formatBytes(bytes)} to fill render targets`),
    ...part(moved, (bytes) => `${formatBytes(bytes)} to move targets that held only its filling`),
    ...part(totals.of('waited').count, (count) => counted(count, 'wait')),
    ...part(totals.of('split').count, (count) => counted(count, 'early submission')),
  ].join(', ');
}

function verdictOn(details) {
  if (!details) return 'The trace is too long to keep the details of this frame.';
  const {totals} = details;
  if (totals.cost === 0) return 'Nothing of the program\'s crossed the bus or waited.';
  const costOf = (culprit) => sum(CULPRITS[culprit].map((kind) => totals.of(kind).cost));
  const [culprit] = descending(Object.keys(CULPRITS), costOf);
  return ['Estimated cost ', html('b', {}, formatTime(totals.cost)),
          `, ${formatShare(costOf(culprit), totals.cost)} of it in `, html('b', {}, culprit), '.'];
}

function sharesOf({totals}) {
  if (totals.cost === 0) return null;
  return html('div', {class: 'share'}, Object.values(CULPRITS).flat().map((kind) =>
    html('span', {style: `flex:${totals.of(kind).cost / totals.cost};background:${colorOf(kind)}`})));
}

const nameCounts = new Map();
for (const {name} of resources) nameCounts.set(name, (nameCounts.get(name) ?? 0) + 1);

// With its id, if another resource on the page has the same name.
const uniqueName = (resource) =>
  [nameOf(resource), nameCounts.get(resource?.name) > 1 ? aside(` id\u00a0${resource.id}`) : null];

function labelOf({kind, covers, resource, cause, members, count}) {
  const times = count > 1 && kind !== 'put off' ? aside(` \u00d7${formatCount(count)}`) : null;
  if (covers === 'rest') return [aside('All others'), times];
  if (covers !== 'resource') return [aside(`${formatCount(members)} more named `), nameText(resource[covers])];
  return [uniqueName(resource), times, cause ? aside(' for ', uniqueName(cause)) : null];
}

function amountOf({kind, count, bytes, ns}) {
  if (kind === 'waited') return formatTime(ns);
  if (kind === 'put off') return counted(count, 'call');
  return bytes ? formatBytes(bytes) : aside('no copy');
}

function itemOf(row) {
  const lines = row.lastLine === row.line ? String(row.line) : `${row.line}\u2013${row.lastLine}`;
  return html('tr', {}, html('td', {}, labelOf(row)), html('td', {class: 'number'}, amountOf(row)),
              html('td', {class: 'number lines'}, lines));
}

// Each cause, and under it the items that add up to it.
function causesOf({totals, packedRows}) {
  const causes = descending(totals.list, (total) => total.cost).filter(sentenceFor);
  if (causes.length === 0) return null;
  const rows = packedRows.map(unpackRow);
  const head = html('tr', {}, html('th', {}, 'What happened'),
                    ['Amount', 'Line'].map((title) => html('th', {class: 'number'}, title)));
  return html('table', {class: 'causes'}, html('thead', {}, head), causes.map((total) => {
    const items = rows.filter(({kind, reason}) => kind === total.kind && reason === total.reason);
    const isStall = total.kind === 'waited' || total.kind === 'put off';
    const sentence = html('span', {}, sentenceFor(total), items.length ? null : aside(` (line ${total.line})`),
                          isStall ? ['. ', sectionLink('stalls', 'What\u00a0helps')] : null);
    const cause = html('div', {}, swatch(total.kind), sentence, html('b', {}, total.cost ? formatTime(total.cost) : ''));
    return html('tbody', {}, html('tr', {}, html('th', {colspan: 3, scope: 'rowgroup'}, cause)), items.map(itemOf));
  }));
}

const factsTable = (title, facts) => [html('h3', {}, title), html('table', {}, html('tbody', {}, facts.map(([label, text]) =>
  html('tr', {}, html('th', {scope: 'row'}, label), html('td', {}, text)))))];

function factsOf({totals, replayers, ns}) {
  const told = (kind, word, isSized) => {
    const {count, bytes, line} = totals.of(kind);
    const size = isSized ? `${formatBytes(bytes)}, ` : '';
    return [`${formatCount(count)} ${word}`, count ? aside(` (${size}from line\u00a0${line})`) : null];
  };
  const ownWork = ownWorkText(replayers);
  return factsTable('In all', [
    ['Submissions', [`${formatCount(totals.of('submitted').count)}, and `, told('split', 'early')]],
    ['Resources', [told('created', 'created', true), ', ', told('destroyed', 'destroyed', true)]],
    ['Blocks', [told('block allocated', 'allocated', true), ', ', told('block freed', 'freed', true)]],
    ['Renames, offers', [told('renamed', 'renamed'), ', ', told('offered', 'offered')]],
    ['Time in this replay', `${formatTime(ns)}, ${formatTime(totals.of('paced').ns)} of it pacing`],
    ...ownWork ? [['The replayer\'s own', `${ownWork}; not in the cost`]] : [],
  ]);
}

// What the charts of memory show, for readers who cannot point at them.
function levelsOf(index) {
  const levels = shownGauges.map((gauge) =>
    [gauge.name, ['committed', 'used', 'budget'].map((key) => `${key} ${formatBytes(gauge[key][index])}`).join(', ')]);
  return factsTable(span > 1 ? `Memory, at most, in frames ${frameRange(index)}` : 'Memory',
                    [...levels, ['Live resources', formatBytes(columns[index].live)]]);
}

function placeOf(details) {
  const parts = [];
  if (view.frame === data.frames) parts.push(data.frames ? 'after the last frame' : 'the trace has no frames');
  if (details?.firstLine) parts.push(`trace lines ${details.firstLine} to ${details.lastLine}`);
  return parts.join('; ');
}

function drawCostliest() {
  const costliest = costliestInView().slice(0, data.frames < 1e4 ? 8 : 6).filter((column) => column.totals.cost > 0);
  const label = aside(isZoomed() ? 'Costliest in view' : 'Costliest');
  show('costliest', costliest.length ? label : null, costliest.map(({frame, totals}) =>
    html('button', {
      'aria-pressed': frame === view.frame,
      'data-key': frame,
      'title': formatTime(totals.cost),
      'click': () => changeView({frame}),
    }, String(frame))));
}

function drawFrame() {
  const index = columnOf(view.frame);
  const details = detailsOf(view.frame);
  byId('frame-number').value = view.frame;
  show('frame-place', placeOf(details));
  show('frame-verdict', verdictOn(details));
  show('frame-body',
       details ? [sharesOf(details), causesOf(details), factsOf(details)] :
                 note(`The costliest of frames ${frameRange(index)} is `, frameLink(columns[index].frame), '.'),
       levelsOf(index));
  show('readout', html('span', {}, html('b', {}, `Frame ${view.frame}. `), verdictOn(details)),
       sectionLink('frame', 'Details'));
}


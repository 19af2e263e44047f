// The stalls of the whole replay, with what helps against each sort.

// Topics of the ledger that get the same advice are shown as one.
function sortsOfStall() {
  const sorts = new Map();
  for (const topic of ledger.filter(({kind}) => kind === 'waited' || kind === 'put off')) {
    const sort = {kind: topic.kind, reason: topic.reason, ...adviceOn(topic)};
    const key = JSON.stringify(sort);
    if (!sorts.has(key)) sorts.set(key, {...sort, topics: []});
    sorts.get(key).topics.push(topic);
  }
  const all = [...sorts.values()].map((sort) => ({...sort, ...addUp(sort.topics)}));
  return descending(descending(all, (sort) => sort.count), (sort) => sort.ns);
}

function drawStall({kind, reason, count, ns, because, helps, topics}) {
  const title = `${kind}: ${reason}`;
  return html('div', {class: 'stall'},
              html('h3', {}, swatch(kind), title, aside(counted(count, 'call'), ns ? `, ${formatTime(ns)}` : '')),
              html('p', {}, because, helps.length > 1 ? ' Any of these helps:' : ''),
              html('ul', {class: 'helps'}, helps.map((help) => html('li', {}, help))),
              sourcesOf(title, topics));
}

function drawSplits() {
  const topics = ledger.filter(({kind}) => kind === 'split');
  if (topics.length === 0) return null;
  return html('div', {id: 'splits'},
              html('h3', {}, 'Early submissions', aside(formatCount(addUp(topics).count))),
              html('p', {}, 'A batch leaves early for a call that was put off, for a trim, or when a driver flushes it.'),
              sourcesOf('Early submissions', topics));
}

function drawLongestWaits() {
  const waits = data.waits.map(([total, resource]) => ({...unpackTotal(total), resource: resources[resource]}));
  if (waits.length === 0) return null;
  return [html('h3', {}, 'Longest waits'), table('Longest waits', [
    NAME_FIELD,
    {title: 'Where', cell: (wait) => siteText(wait.frame, wait.line)},
    {title: 'Time', number: true, cell: (wait) => formatTime(wait.ns)},
    {title: 'Reason', cell: (wait) => html('span', {class: 'nowrap'}, wait.reason)},
    ...SHAPE_FIELDS,
  ], waits)];
}

function drawStalls() {
  const sorts = sortsOfStall();
  show('stalls', heading('Stalls', 'A call waits for the GPU, or is put off until the open batch has been submitted.'),
       sorts.length ? sorts.map(drawStall) : note('No call of the program waited or was put off.'),
       drawSplits(), drawLongestWaits());
}


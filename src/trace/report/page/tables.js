// What is said of the whole replay: the tiles, resources, stalls, offers and leaks.

const heading = (title, remark) =>
  html('div', {class: 'heading'}, html('h2', {}, title), html('span', {class: 'note'}, remark));
const orDash = (value, format) => value ? format(value) : '\u2013';
const RESOURCE_FIELDS = [
  {title: 'Resource', cell: (item) => nameOf(item.resource)},
  {title: 'Id', number: true, cell: (item) => item.resource.id},
  {title: 'Kind', cell: (item) => html('span', {class: 'note nowrap'}, item.resource.what)},
  {title: 'Size', number: true, cell: (item) => formatBytes(item.resource.bytes)},
];

function frameLink(frame) {
  const click = () => {
    chooseColumn(columnOf(frame));
    byId('frames').scrollIntoView();
  };
  return html('button', {class: 'link', click}, String(frame));
}

function drawTiles() {
  // The key is that of `vidmm replay --json`.
  const figure = (key, value, format) => html('span', {'data-figure': key, 'data-value': value}, format(value));
  const bytes = (key, kind) => figure(key, replayTotals.of(kind).bytes, formatBytes);
  const tile = (title, value, ...detail) =>
    html('div', {class: 'tile'}, html('span', {class: 'note'}, title), html('b', {}, value),
         html('span', {class: 'note'}, detail));
  const busBytes = sum(['used in system memory', 'paged in', 'paged out'].map((kind) => replayTotals.of(kind).bytes));
  show('tiles',
       tile('Frames', figure('frames', data.frames, formatCount),
            figure('submissions', replayTotals.of('submitted').count, (count) => counted(count, 'submission'))),
       tile('Peak video memory', figure('peak_local_bytes', most(data.gauges[0].committed), formatBytes),
            'starting budget ', figure('budget_bytes', data.budget_bytes, formatBytes)),
       tile('Peak live resources', figure('peak_live_bytes', most(columns.map((column) => column.live)), formatBytes),
            `${formatCount(replayTotals.of('created').count)} created in all`),
       tile('Over the bus', figure('bus_bytes', busBytes, formatBytes),
            bytes('system_use_bytes', 'used in system memory'), ' used in system memory'),
       tile('Paged out', bytes('paged_out_bytes', 'paged out'), bytes('paged_in_bytes', 'paged in'), ' paged in'),
       tile('Missed', formatShare(replayTotals.of('missed').bytes, data.named_bytes, 2),
            bytes('miss_bytes', 'missed'), ` of ${formatBytes(data.named_bytes)} used`),
       tile('Waits for the GPU', figure('cpu_waits', replayTotals.of('waited').count, formatCount),
            figure('splits', replayTotals.of('split').count, (count) => counted(count, 'early submission'))));
}

const measure = (title, kind, key, format) => ({title, format, of: (entry) => entry.totals.of(kind)[key]});
const MEASURES = [
  {title: 'Cost', format: formatTime, of: (entry) => entry.totals.cost},
  measure('Uploaded', 'uploaded', 'bytes', formatBytes),
  measure('Paged in', 'paged in', 'bytes', formatBytes),
  measure('Paged out', 'paged out', 'bytes', formatBytes),
  measure('Used in system memory', 'used in system memory', 'bytes', formatBytes),
  measure('Waited', 'waited', 'ns', formatTime),
  measure('Put off', 'put off', 'count', formatCount),
  measure('Renames', 'renamed', 'count', formatCount),
];

const leadersBy = (weigh) => descending(statistics.filter(weigh), weigh).slice(0, data.leaders);

function drawResources(order) {
  const measures = MEASURES.filter((each) => statistics.some(each.of));
  order ??= measures[0];
  const fields = measures.map((each) => ({
    heading: html('button', {class: 'link', click: () => drawResources(each)}, each.title),
    sorted: each === order,
    number: true,
    cell: (entry) => orDash(each.of(entry), each.format),
  }));
  show('resources', heading('Resources that cost most', 'Choose a column to see its leaders.'),
       order ? table([...RESOURCE_FIELDS, ...fields], leadersBy(order.of)) :
               note('No resource was uploaded, moved, renamed or waited for.'));
}

function drawStalls() {
  const stalls = replayTotals.list.filter(({kind}) => kind === 'waited' || kind === 'put off');
  const culprits = (stall) => {
    const share = ({totals}) => {
      const own = totals.list.find(({kind, reason}) => kind === stall.kind && reason === stall.reason);
      return own ? own.ns || own.count : 0;
    };
    return leadersBy(share).slice(0, 3).map((entry) => html('div', {}, nameOf(entry.resource)));
  };
  const causes = table([
    {title: 'Stall', cell: (stall) => html('span', {class: 'nowrap'}, swatch(stall.kind), `${stall.kind}: ${stall.reason}`)},
    {title: 'Calls', number: true, cell: (stall) => formatCount(stall.count)},
    {title: 'Time', number: true, cell: (stall) => orDash(stall.ns, formatTime)},
    {title: 'Mostly on', cell: culprits},
    {title: 'Because', cell: (stall) => stallReason(stall.reason)},
    {title: 'What helps', cell: (stall) => STALL_REASONS[stall.reason]?.[1] ?? ''},
  ], descending(stalls, (stall) => stall.ns));
  const waits = data.waits.map(([total, resource, frame, line]) =>
    ({...unpackTotal(total), resource: resources[resource], frame, line}));
  const longest = table([
    {title: 'Resource', cell: (wait) => nameOf(wait.resource)},
    {title: 'Reason', cell: (wait) => wait.reason},
    {title: 'Time', number: true, cell: (wait) => formatTime(wait.ns)},
    {title: 'Frame', number: true, cell: (wait) => frameLink(wait.frame)},
    {title: 'Line', number: true, cell: (wait) => String(wait.line)},
  ], waits);
  show('stalls', heading('Stalls', 'A call waits for the GPU, or is put off until the open batch has been submitted.'),
       stalls.length ? causes : note('No call waited or was put off.'),
       waits.length ? [html('h3', {}, 'Longest waits'), longest] : null);
}

function drawOffers() {
  const priorities = ['low', 'normal', 'high']
      .map((name, index) => ({name, totals: new EventTotals(data.offers[index])}))
      .filter(({totals}) => totals.list.length);
  const fields = ['Offered', 'Dropped', 'Reclaimed intact', 'Reclaimed discarded'].map((title) => ({
    title,
    number: true,
    cell: ({totals}) => {
      const {count, bytes} = totals.of(title.toLowerCase());
      return orDash(count, () => `${formatCount(count)} (${formatBytes(bytes)})`);
    },
  }));
  const lost = leadersBy(({totals}) => totals.of('reclaimed discarded').bytes).slice(0, 10);
  show('offers', heading('Offers', 'An offer that comes back discarded must be filled again.'),
       priorities.length ? table([{title: 'Priority', cell: (row) => row.name}, ...fields], priorities) :
                           note('Nothing was offered.'),
       lost.length ? [html('h3', {}, 'Most bytes lost'), table([...RESOURCE_FIELDS, ...fields], lost)] : null);
}

function drawLeaks() {
  const {count, bytes, largest} = data.survivors;
  if (count === 0) return show('leaks', heading('Leaks', ''), note('Every resource was destroyed.'));
  const lastUse = ({resource}) => resource.lastUsed === null ? 'never' : frameLink(resource.lastUsed);
  show('leaks', heading('Leaks', 'A recording that stops before its program does also ends with live resources.'),
       html('p', {}, `Never destroyed: ${counted(count, 'resource')} of ${formatBytes(bytes)}.`,
            count > largest.length ? ` These are the ${largest.length} largest.` : ''),
       table([
         ...RESOURCE_FIELDS,
         {title: 'Created in frame', number: true, cell: ({resource}) => frameLink(resource.frame)},
         {title: 'Line', number: true, cell: ({resource}) => String(resource.line)},
         {title: 'Last used in frame', number: true, cell: lastUse},
       ], largest.map((index) => ({resource: resources[index]}))));
}


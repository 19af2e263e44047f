// The figures of the whole replay, as `vidmm replay --json` gives them.

function drawTiles() {
  const all = (kind) => addUp([programTotals.of(kind), replayerTotals.of(kind)]);
  const figure = (key, value, format) => html('span', {'data-figure': key, 'data-value': value}, format(value));
  const bytes = (key, kind) => figure(key, all(kind).bytes, formatBytes);
  const leaders = (order, title) => link(() => ({section: 'resources', order}), title);
  const tile = (title, value, ...detail) => html('div', {class: 'tile'}, aside(title), html('b', {}, value), aside(detail));
  const busBytes = sum(['used in system memory', 'paged in', 'paged out'].map((kind) => all(kind).bytes));
  show('tiles',
       tile('Frames', figure('frames', data.frames, formatCount),
            figure('submissions', all('submitted').count, (count) => counted(count, 'submission'))),
       tile('Peak video memory', figure('peak_local_bytes', most(data.gauges[0].committed), formatBytes),
            'starting budget ', figure('budget_bytes', data.budget_bytes, formatBytes)),
       tile('Peak live resources', figure('peak_live_bytes', most(columns.map((column) => column.live)), formatBytes),
            `${formatCount(all('created').count)} created in all`),
       tile(leaders('System use', 'Over the bus'), figure('bus_bytes', busBytes, formatBytes),
            bytes('system_use_bytes', 'used in system memory'), ' used in system memory'),
       tile(leaders('Paged out', 'Paged out'), bytes('paged_out_bytes', 'paged out'),
            bytes('paged_in_bytes', 'paged in'), ' paged in'),
       tile(leaders('Missed', 'Missed'), formatShare(all('missed').bytes, data.named_bytes, 2),
            bytes('miss_bytes', 'missed'), ` of ${formatBytes(data.named_bytes)} used`),
       tile(sectionLink('stalls', 'Waits for the GPU'), figure('cpu_waits', all('waited').count, formatCount),
            figure('splits', all('split').count, (count) => counted(count, 'early submission'))));

  const ownWork = ownWorkText(replayerTotals);
  byId('own-work').hidden = !ownWork;
  show('own-work', ownWork && `The replayer's own work, which the charts and tables below leave out: ${ownWork}.`);
}


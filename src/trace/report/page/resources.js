// The table of the resources that cost most.

const measure = (title, kind, key, format) =>
  ({title, format, of: ({totals}) => totals.of(kind)[key], first: ({totals}) => totals.of(kind)});
const MEASURES = [
  {
    title: 'Cost',
    format: formatTime,
    of: ({totals}) => totals.cost,
    first: ({totals}) => descending(totals.list, (total) => total.cost)[0],
  },
  measure('Uploaded', 'uploaded', 'bytes', formatBytes),
  measure('System use', 'used in system memory', 'bytes', formatBytes),
  measure('Paged in', 'paged in', 'bytes', formatBytes),
  measure('Paged out', 'paged out', 'bytes', formatBytes),
  measure('Missed', 'missed', 'bytes', formatBytes),
  measure('Waited', 'waited', 'ns', formatTime),
  measure('Put off', 'put off', 'count', formatCount),
  measure('Renames', 'renamed', 'count', formatCount),
].filter((each) => statistics.some(each.of));

function drawResources() {
  const title = heading('Resources that cost most', 'Choose a column to see its leaders, and where that began for each.');
  const order = MEASURES.find((each) => each.title === view.order) ?? MEASURES[0];
  if (!order) return show('resources', title, note('No resource was uploaded, moved, renamed or waited for.'));
  const fields = MEASURES.map((each) => ({
    heading: html('button', {'class': 'link', 'data-key': each.title, 'click': () => changeView({order: each.title})},
                  each.title),
    sorted: each === order,
    number: true,
    cell: (entry) => orDash(each.of(entry), each.format),
  }));
  const leaders = descending(statistics.filter(order.of), order.of).slice(0, data.leaders);
  const scroller = () => byId('resources').querySelector('.scroll');
  const scrolled = scroller()?.scrollLeft ?? 0;
  show('resources', title, table('Resources', [
    NAME_FIELD,
    ...SHAPE_FIELDS,
    ...fields,
    {title: 'Frame', number: true, cell: (entry) => frameLink(order.first(entry).frame)},
    {title: 'Line', number: true, cell: (entry) => String(order.first(entry).line)},
  ], leaders));
  scroller().scrollLeft = scrolled;
}


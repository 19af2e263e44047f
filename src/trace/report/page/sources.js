// The resources, frames and lines behind a count of stalls or offers.

const SOURCES_IN_SIGHT = 8;

function sitesOf({sites, count}) {
  const texts = sites.map(([frame, line]) => siteText(frame, line));
  return html('div', {class: 'sites'}, joined(texts, '; '), count > sites.length ? aside(`; ${formatCount(count)} in all`) : null);
}

// `topics` are entries of the ledger, all of one kind.
function sourcesOf(label, topics) {
  const {kind} = topics[0];
  const sources = descending(topics.flatMap((topic) => topic.sources), ({ns, bytes, count}) =>
    kind === 'waited' ? ns : bytes || count);
  const fields = [
    NAME_FIELD,
    {title: 'Where', cell: sitesOf},
    {title: 'Times', number: true, cell: (source) => formatCount(source.count)},
    ...kind === 'waited' ? [{title: 'Waited', number: true, cell: (source) => formatTime(source.ns)}] : [],
    ...SHAPE_FIELDS,
  ];
  const more = sources.slice(SOURCES_IN_SIGHT);
  const unlisted = addUp(topics).count - addUp(sources).count;
  return [
    table(label, fields, sources.slice(0, SOURCES_IN_SIGHT)),
    more.length ? html('details', {}, html('summary', {}, counted(more.length, 'more resource')), table(label, fields, more)) :
                  null,
    unlisted ? note(`${formatCount(unlisted)} more are not listed here. Each frame lists its own.`) : null,
  ];
}


// What became of the offers of each priority.

const OFFER_FATES = ['Offered', 'Dropped', 'Reclaimed intact', 'Reclaimed discarded'];

function drawOffers() {
  const title = heading('Offers', 'An offer that comes back discarded must be filled again.');
  const topicOf = (priority, fate) =>
    ledger.find((topic) => topic.kind === fate.toLowerCase() && topic.priority === priority);
  const priorities = ['low', 'normal', 'high'].filter((priority) => topicOf(priority, 'Offered'));
  if (priorities.length === 0) return show('offers', title, note('Nothing was offered.'));

  // Each count opens its list. Those of lost contents are open from the start.
  const lists = [];
  const countOf = (priority, fate) => {
    const topic = topicOf(priority, fate);
    if (!topic) return '\u2013';
    const label = `${fate}, ${priority} priority`;
    const summary = html('summary', {}, label);
    const isLoss = fate === 'Dropped' || fate === 'Reclaimed discarded';
    const list = html('details', {open: isLoss ? '' : undefined}, summary, sourcesOf(label, [topic]));
    lists.push(list);
    const click = () => {
      list.open = true;
      list.scrollIntoView({block: 'nearest'});
      summary.focus();
    };
    return html('button', {class: 'link', click}, `${formatCount(topic.count)} (${formatBytes(topic.bytes)})`);
  };
  const counts = table('Offers', [
    {title: 'Priority', cell: (priority) => priority},
    ...OFFER_FATES.map((fate) => ({title: fate, number: true, cell: (priority) => countOf(priority, fate)})),
  ], priorities);
  show('offers', title, counts, lists);
}


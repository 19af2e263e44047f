// The resources that the trace never destroys, in groups.

const survivorGroups = data.survivors.groups.map(
    ([first, last, sharesName, sharesShape, count, bytes, idleBytes, growth, lastUsed]) =>
      ({first: resources[first], last: resources[last], sharesName, sharesShape, count, bytes, idleBytes, growth, lastUsed}));

const SURVIVOR_FIELDS = [
  {title: 'Name', cell: ({first, sharesName}) => nameText(sharesName ? first.name : first.family)},
  {title: 'Count', number: true, cell: ({count}) => formatCount(count)},
  {title: 'Size', number: true, cell: ({bytes}) => formatBytes(bytes)},
  {title: 'Growth a frame', number: true, cell: ({growth}) => orDash(growth, (bytes) => html('b', {}, formatBytes(bytes)))},
  {title: 'Idle', number: true, cell: ({idleBytes}) => orDash(idleBytes, formatBytes)},
  {title: 'Kind', cell: ({first, sharesShape}) => html('span', {class: 'note kind'}, sharesShape ? first.what : 'various')},
  {title: 'First created', cell: ({first}) => siteText(first.frame, first.line)},
  {title: 'Last created', cell: ({last, count}) => count > 1 ? siteText(last.frame, last.line) : ''},
  {title: 'Last used in frame', number: true, cell: ({lastUsed}) => lastUsed === null ? 'never' : frameLink(lastUsed)},
];

function drawLeaks() {
  const {count, bytes} = data.survivors;
  if (count === 0) return show('leaks', heading('Leaks', ''), note('Every resource was destroyed.'));
  const growing = survivorGroups.filter((group) => group.growth);
  const steady = survivorGroups.filter((group) => !group.growth);
  const left = (key) => data.survivors[key] - sum(survivorGroups.map((group) => group[key]));
  const part = (title, groups, isOpen) => groups.length === 0 ? null :
      html('details', {open: isOpen ? '' : undefined}, html('summary', {}, title), table(title, SURVIVOR_FIELDS, groups));
  show('leaks', heading('Leaks', 'A recording that stops before its program does also ends with live resources.'),
       html('p', {}, `Never destroyed: ${counted(count, 'resource')} of ${formatBytes(bytes)}.`,
            growing.length ? '' : ' No group of them keeps growing.'),
       part('Groups that keep growing', growing, true), part('Groups that do not grow', steady, growing.length === 0),
       left('count') ? note(`Not listed: ${counted(left('count'), 'resource')} of ${formatBytes(left('bytes'))}.`) : null,
       note(`In a name, # stands for any number. Idle is what the last ${counted(data.survivors.idle_frames, 'frame')} did not use.`));
}


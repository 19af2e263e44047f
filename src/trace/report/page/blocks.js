// The map of the blocks, at the end of the pictured frame that is nearest to the chosen one.

const ACTIVITIES = {
  now: 'used in the frame',
  recent: `in the last ${data.recent_frames}`,
  idle: 'idle',
  dynamic: 'dynamic',
  pinned: 'pinned',
  offered: 'offered',
  free: 'free, staging or old versions',
};

const maps = data.maps.map(([frame, leftOut, blocks]) => ({
  frame,
  leftOut,
  blocks: blocks.map(([number, gauge, size, filled, isReplayers, patches]) =>
    ({number, gauge, size, filled, isReplayers, patches})),
}));
let shownMap = null;

function drawPatch([offset, extent, count, activityIndex, resourceIndex], block, bytesInARow) {
  const resource = resources[resourceIndex];
  const activity = data.activities[activityIndex];
  const explain = (event) => {
    event.stopPropagation();
    showTip(event,
            [html('b', {}, html('bdi', {}, resource.name)), count > 1 ? ` and ${formatCount(count - 1)} smaller` : ''],
            `id ${resource.id}, ${resource.what}`,
            `${formatBytes(extent)} at ${formatBytes(offset)} in block ${block.number}`);
  };
  return svg('rect', {
    class: extent > bytesInARow / 300 ? 'wide' : undefined,
    x: `${100 * offset / block.size}%`,
    width: `${100 * extent / block.size}%`,
    height: '100%',
    style: `fill:${colorOf(activity)}`,
    pointermove: explain,
  });
}

// The same as pointing at the block tells, for fingers and the keyboard. `block` may be missing.
function listBlock(block) {
  byId('map-block').value = block?.number ?? '';
  if (!block) return show('block-contents');
  const patches = block.patches.map(([offset, extent, count, activity, resource]) =>
    ({offset, extent, count, activity: data.activities[activity], resource: resources[resource]}));
  const title = `Block ${block.number}`;
  show('block-contents', html('h3', {}, title, aside(`${data.gauges[block.gauge].name}, ${formatBytes(block.size)}`)),
       patches.length === 0 ? note('It holds no resource of the trace.') : table(title, [
         NAME_FIELD,
         ...SHAPE_FIELDS,
         {title: 'With smaller ones', number: true, cell: ({count}) => orDash(count - 1, formatCount)},
         {title: 'Offset', number: true, cell: ({offset}) => formatBytes(offset)},
         {title: 'State', cell: ({activity}) => html('span', {class: 'nowrap'}, swatch(activity), ACTIVITIES[activity])},
       ], patches));
}

function drawBlock(block, bytesInARow) {
  const contents = block.isReplayers && !block.filled ? 'the replayer\'s' : `${formatShare(block.filled, block.size)} full`;
  const label = `${formatBytes(block.size)}, ${contents}`;
  return html('div', {
    class: 'block',
    style: `width:${100 * block.size / bytesInARow}%`,
    pointermove: (event) => showTip(event, `Block ${block.number}: ${label}`),
    pointerleave: hideTip,
    click: () => {
      listBlock(block);
      byId('block-contents').firstChild.scrollIntoView({block: 'nearest'});
    },
  }, svg('svg', {}, block.patches.map((patch) => drawPatch(patch, block, bytesInARow))),
     html('span', {class: 'size'}, formatBytes(block.size)), html('span', {class: 'contents'}, `, ${contents}`));
}

function drawMap(map) {
  if (map === shownMap) return;
  shownMap = map;
  byId('map-frame').selectedIndex = maps.indexOf(map);
  const numbers = map.blocks.map((block) => block.number).sort((a, b) => a - b);
  show('map-block', html('option', {value: ''}, 'none'), numbers.map((number) => html('option', {}, String(number))));
  listBlock(null);
  const heaps = data.gauges.map((gauge, index) => {
    const blocks = map.blocks.filter((block) => block.gauge === index).sort((a, b) => a.number - b.number);
    if (blocks.length === 0) return null;
    const sizes = blocks.map((block) => block.size);
    const rows = clamp(Math.floor(blocks.length / 4), 1, 12);
    const bytesInARow = Math.max(most(sizes), 1.08 * sum(sizes) / rows);  // With room for the gaps.
    const total = (key) => formatBytes(sum(blocks.map((block) => block[key])));
    return [
      html('h3', {}, gauge.name,
           aside(`${total('filled')} of resources in ${counted(blocks.length, 'block')} of ${total('size')}`)),
      html('div', {class: 'blocks'}, blocks.map((block) => drawBlock(block, bytesInARow))),
    ];
  });
  show('map', heaps, map.blocks.length ? null : note('No memory is committed.'),
       map.leftOut ? note(`${counted(map.leftOut, 'smaller block')} left out.`) : null);
}

function drawMapNear(frame) {
  drawMap(descending(maps, (map) => -Math.abs(map.frame - frame))[0]);
}

function setUpMap() {
  show('map-frame', maps.map((map) => html('option', {}, String(map.frame))));
  byId('map-frame').addEventListener('change', (event) => drawMap(maps[event.target.selectedIndex]));
  byId('map-block').addEventListener('change', (event) =>
    listBlock(shownMap.blocks.find((block) => String(block.number) === event.target.value)));
  show('map-legend', Object.entries(ACTIVITIES).map(([color, text]) => html('span', {}, swatch(color), text)));
}



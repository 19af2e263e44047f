// Why a call stalled, and what would have spared it that. Both depend on the resource and the call.

const STALL_REASONS = {
  'busy': 'the resource was still in use',
  'make room': 'room in video memory had to be made first',
  'read back': 'the manager was still copying the resource',
  'rename limit': 'the versions of dynamic resources were at their limit',
  'staging limit': 'the uploads under way were at their limit',
};
const stallReason = (reason) => STALL_REASONS[reason] ?? reason;

const DISCARD = 'Write it with discard, and write again all that later draws read.';

function adviceOnWrite({image, dynamic}) {
  const noun = image ? 'image' : 'buffer';
  if (!dynamic) {
    return {
      because: `The program wrote ${image ? 'an' : 'a'} ${noun} that the open batch had already used.`,
      helps: ['Write it before the batch first uses it, or after the batch is submitted.',
              `Where one batch needs the old contents and the new, write the new to a second ${noun}.`],
    };
  }
  return {
    because: `The program overwrote a dynamic ${noun} that the GPU or the open batch was using.`,
    helps: image ? [DISCARD] : [DISCARD, 'Write with no-overwrite, to bytes that no unfinished draw reads.'],
  };
}

function adviceOnRoom({residence, dynamic, target}) {
  // Some GPUs can keep a target only in video memory.
  const insists = (residence === 'required' || residence === 'pinned') && !dynamic && !target;
  return {
    because: `Room in video memory had to be made first${insists ? `, for a ${residence} resource` : ''}.`,
    helps: [...insists ? ['Make it preferred, so that it may be used in system memory.'] : [], 'Raise the budget.'],
  };
}

// `topic` is an entry of the ledger. Each of the `helps` is enough by itself.
function adviceOn(topic) {
  const isDynamicBuffer = topic.dynamic && !topic.image;
  // Only a dynamic buffer can be written in place, so elsewhere a no-overwrite is a plain write.
  const isPlainWrite = topic.call === 'write' || (topic.call === 'no-overwrite' && !isDynamicBuffer);
  if (topic.reason === 'busy' && isPlainWrite && topic.residence) return adviceOnWrite(topic);
  switch (topic.reason) {
    case 'busy':
    case 'read back':
      return {because: 'The manager was still moving the resource.', helps: ['Raise the budget, so that it need not move.']};
    case 'make room': return adviceOnRoom(topic);
    case 'rename limit':
      return {
        because: 'Each discard takes a whole new version, and those of the frames in flight reached rename_limit.',
        helps: ['Make the resource no larger than what one discard writes.',
                ...isDynamicBuffer ? ['Discard it once a frame, and append with no-overwrite.'] : [],
                'Raise rename_limit.'],
      };
    case 'staging limit':
      return {
        because: 'The uploads of the frames in flight reached staging_limit.',
        helps: ['Spread the uploads over more frames.', 'Raise staging_limit.'],
      };
    default: return {because: `The manager gave the reason "${topic.reason}".`, helps: []};
  }
}


// How numbers become text.

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
const bytePower = (bytes) => clamp(Math.floor(Math.log2(bytes) / 10), 0, BYTE_UNITS.length - 1);
const formatCount = new Intl.NumberFormat('en-US').format;
const counted = (count, noun, plural = `${noun}s`) => `${formatCount(count)} ${count === 1 ? noun : plural}`;
const formatShare = (part, whole, digits = 0) => `${(whole ? 100 * part / whole : 0).toFixed(digits)}%`;

function formatBytes(bytes) {
  const power = bytePower(bytes);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)}\u00a0${BYTE_UNITS[power]}`;
}

function formatTime(ns) {
  if (ns >= 1e9) return `${(ns / 1e9).toFixed(2)}\u00a0s`;
  if (ns > 0 && ns < 1e4) return '<0.01\u00a0ms';
  return `${(ns / 1e6).toFixed(ns && ns < 1e6 ? 2 : 1)}\u00a0ms`;
}

const frameRange = (index) => `${formatCount(index * span)} to ${formatCount(lastFrameOf(index))}`;


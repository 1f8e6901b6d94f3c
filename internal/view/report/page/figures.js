// Figures. What nobody reported is never shown as a number.

const unknown = (words = 'not reported') => h('span.unknown', words);
const known = (value, format, words) => value == null ? unknown(words) : format(value);
const integers = new Intl.NumberFormat('en');
const count = n => integers.format(n);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
const percent = share => `${share > 0 && share < 0.01 || share > 0.99 && share < 1 ? (share * 100).toFixed(1) : Math.round(share * 100)}%`;
const dollars = usd => usd > 0 && usd < 0.00005 ? '<$0.0001' : `$${usd.toFixed(usd >= 1 || usd === 0 ? 2 : usd >= 0.1 ? 3 : 4)}`;
const sentence = words => words.charAt(0).toUpperCase() + words.slice(1) + (/[.!?]$/.test(words) ? '' : '.');

const fourDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });
const score = value => value === 0 || Math.abs(value) >= 1e-6 && Math.abs(value) < 1e12
  ? fourDigits.format(value).replace('-', '−') : value.toExponential(3);
const signed = format => value => `${value < 0 ? '−' : '+'}${format(Math.abs(value))}`;
const leftOut = runs => runs > 0 && `${plural(runs, 'run')} left out`;

const bytesIn = words => new TextEncoder().encode(words).length;

function size(bytes) {
  if (bytes < 1024) return plural(bytes, 'byte');
  const [amount, unit] = bytes < 1 << 20 ? [bytes / 1024, 'KiB'] : [bytes / (1 << 20), 'MiB'];
  return `${Number(amount.toFixed(1))} ${unit}`;
}

function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

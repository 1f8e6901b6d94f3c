// Building the page. Every string becomes a text node, and nothing is ever parsed as HTML.

// Characters that are invisible or reorder their neighbours. The joiners stay: scripts and emoji need them.
const HIDDEN = /((?:(?![\t\n\u200c\u200d]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])+)/u;

const spell = hidden => Array.from(hidden, c => `U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, '0')}`).join(' ');

// plain is for the places that take no elements: attributes and the title.
const plain = words => words.split(HIDDEN).map((part, i) => i % 2 ? `‹${spell(part)}›` : part).join('');

function append(parent, children) {
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) {
      parent.append(child);
    } else if (child || child === 0) {
      String(child).split(HIDDEN).forEach((part, i) => {
        if (part) parent.append(i % 2 ? h('span.unseen', spell(part)) : part);
      });
    }
  }
  return parent;
}

function fill(parent, ...children) {
  parent.replaceChildren();
  return append(parent, children);
}

function build(create, selector, children) {
  const [tag, ...classes] = selector.split('.');
  const element = create(tag);
  if (classes.length) element.setAttribute('class', classes.join(' ').trim());
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : plain(String(value)));
  }
  return append(element, children);
}

// h('tag.class', {attributes}?, ...children) makes an element, and svg does so in a drawing.
const h = (selector, ...children) => build(tag => document.createElement(tag), selector, children);
const svg = (selector, ...children) => build(tag => document.createElementNS('http://www.w3.org/2000/svg', tag), selector, children);

// link makes the only kind of address that the page has: a place in itself.
const link = place => '#' + String(new URLSearchParams(Object.entries(place).filter(([, value]) => value))).replaceAll('%2F', '/');

// disclosure builds its body when it is first opened.
function disclosure(selector, summary, body, open = false) {
  const details = h(selector, { open }, summary);
  if (open) return append(details, [body()]);
  details.addEventListener('toggle', () => append(details, [body()]), { once: true });
  return details;
}

// inBatches lists the first items, and the next ones at the press of a button.
function inBatches(items, size, render, parent = h('div')) {
  const holder = h('div', parent);
  let shown = 0;
  const button = h('button.more', { type: 'button', onclick: more });
  function more() {
    append(parent.tBodies?.[0] ?? parent, items.slice(shown, shown += size).map(render));
    fill(button, `Show more (${count(items.length - shown)} left)`);
    if (shown >= items.length) button.remove();
  }
  holder.append(button);
  more();
  return holder;
}

const section = (id, title, aside, ...body) =>
  h('section', { id, tabindex: -1 }, h('header', h('h2', title), aside && h('p.aside', aside)), body);

// A column's title ends in # when it holds numbers.
const table = (columns, rows = []) => h('table',
  h('thead', h('tr', columns.map(title => h(title.endsWith('#') ? 'th.number' : 'th', { scope: 'col' }, title.replace(/#$/, ''))))),
  h('tbody', rows));

const scrolling = (label, content) => h('div.card.scrolls', { tabindex: 0, role: 'group', 'aria-label': label }, content);
const facts = pairs => h('dl.facts', pairs.filter(pair => pair?.[1]).map(([name, value]) => [h('dt', name), h('dd', value)]));
const badge = (tone, words) => h(`span.badge.${tone}`, words);
const tile = (name, value, note, href) => h(href ? 'a.tile' : 'div.tile', { href }, h('span.name', name), h('strong', value), h('span.note', note));

// Figures. What nobody reported is never shown as a number.

const unknown = (words = 'not reported') => h('span.unknown', words);
const known = (value, format, words) => value == null ? unknown(words) : format(value);
const integers = new Intl.NumberFormat('en');
const count = n => integers.format(n);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
const percent = share => `${share > 0 && share < 0.01 || share > 0.99 && share < 1 ? (share * 100).toFixed(1) : Math.round(share * 100)}%`;
const dollars = usd => usd > 0 && usd < 0.00005 ? '<$0.0001' : `$${usd.toFixed(usd >= 1 || usd === 0 ? 2 : usd >= 0.1 ? 3 : 4)}`;
const sentence = words => words.charAt(0).toUpperCase() + words.slice(1) + (/[.!?]$/.test(words) ? '' : '.');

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

// quote shows an excerpt. When it is cut, it says where in the record the whole is.
function quote(selector, excerpt, run, file, line) {
  return [
    h(selector, excerpt.text || unknown('empty')),
    excerpt.whole && h('p.cut',
      `Cut at ${size(bytesIn(excerpt.text))} of ${size(excerpt.whole)}. The whole is `, whereIn(run, file, line), '.'),
  ];
}

const whereIn = (run, file, line) => [line ? `at line ${line} of ` : 'in ', h('code', `${run.dir}/${file}`)];

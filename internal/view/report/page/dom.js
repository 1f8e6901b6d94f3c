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

// disclosure builds its body when it is first opened.
function disclosure(selector, summary, body, open = false) {
  const details = h(selector, { ontoggle: () => show(details.open) }, summary);
  function show(open) {
    details.open = open;
    if (open && details.children.length === 1) append(details, [body()]);
  }
  show(open);
  return keep(details, () => details.open, show);
}

// inBatches lists the first items, and the next ones at the press of a button.
function inBatches(items, size, render, parent = h('div')) {
  const list = parent.tBodies?.[0] ?? parent;
  const button = h('button.more', { type: 'button', onclick: more });
  const holder = h('div.batches', parent, button);
  let shown = 0;
  function showUpTo(total) {
    append(list, items.slice(shown, total).map(render));
    shown = Math.max(shown, total);
    fill(button, `Show more (${count(items.length - shown)} left)`);
    if (shown >= items.length) button.remove();
  }
  function more() {
    const last = list.lastElementChild;
    showUpTo(shown + size);
    focusOn(last.nextElementSibling); // the button has moved far down, or is gone
  }
  showUpTo(size);
  return keep(holder, () => shown, showUpTo);
}

// focusOn also takes an element that the Tab key passes over.
function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

const section = (id, title, aside, ...body) =>
  h('section', { id, tabindex: -1 }, h('header', h('h2', title), aside && h('p.aside', aside)), body);

// A table's column is [title, cell of a row]. Its title ends in # when it holds numbers, and one that is false is left
// out. The first heads its row.
function table(label, columns, rows) {
  const shown = columns.filter(Boolean);
  const kind = title => title.endsWith('#') ? 'number' : '';
  const head = ([title]) => h(`th.${kind(title)}`, { scope: 'col' }, title.replace(/#$/, ''));
  const line = row => h('tr', shown.map(([title, cell], i) =>
    i ? h(`td.${kind(title)}`, cell(row)) : h('th', { scope: 'row' }, h('div', cell(row)))));
  const card = h('div.card.scrolls', { tabindex: 0, role: 'group', 'aria-label': label },
    inBatches(rows, 300, line, h('table', h('thead', h('tr', shown.map(head))), h('tbody'))));
  return keep(card, () => [card.scrollLeft, card.scrollTop], position => card.scrollTo(...position));
}

// noted sets what qualifies a figure beneath it.
const noted = (figure, ...notes) => [figure, notes.filter(Boolean).map(note => h('small', note))];

// segments are buttons of which one is pressed. Each choice is [key, name, count].
function segments(choices, choose) {
  const buttons = choices.map(([key, name, number]) =>
    h('button', { type: 'button', 'data-filter': key, onclick: () => choose(key) },
      name, number != null && h('span.count', count(number))));
  function press(key) {
    for (const button of buttons) button.setAttribute('aria-pressed', button.dataset.filter === key);
  }
  return { element: h('div.segments', { role: 'group', 'aria-label': 'Show' }, buttons), press };
}

const searchBox = (label, oninput) =>
  h('input', { type: 'search', placeholder: `${label}  ( / )`, 'aria-label': label, oninput });
const wordsOf = query => query.toLowerCase().split(/\s+/).filter(Boolean);

const facts = pairs => h('dl.facts', pairs.filter(pair => pair?.[1]).map(([name, value]) => [h('dt', name), h('dd', value)]));
const badge = (tone, words) => h(`span.badge.${tone}`, words);
const tile = (name, value, note, target) =>
  h('a.tile', target, h('span.name', name), h('strong', value), h('span.note', note));

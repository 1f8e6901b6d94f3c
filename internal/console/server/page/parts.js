// What several pages are made of.

const heading = (title, about, ...actions) =>
  h('header.title', h('div', h('h1', { tabindex: -1 }, title), about && h('p.aside', about)), actions);

const emptyState = (title, ...advice) => h('div.nothing', h('h2', title), advice);

const button = (kind, name, onclick, attributes = {}) => h(`button.${kind}`, { type: 'button', onclick, ...attributes }, name);

const labelled = (name, control) => h('label', h('span', name), control);

// choice is a select. Each option is [value, name].
function choice(options, chosen, attributes = {}) {
  const select = h('select', attributes, options.map(([value, name]) => h('option', { value: String(value) }, name)));
  select.value = chosen ?? '';
  return select;
}

const form = (selector, submit, ...children) => h(selector, {
  onsubmit: event => {
    event.preventDefault();
    submit();
  },
}, children);

function notify(tone, words) {
  const notice = h(`p.${tone}`, words);
  document.querySelector('.notices').append(notice);
  setTimeout(() => notice.remove(), tone === 'bad' ? 10_000 : 4000);
}

// trying shows what went wrong, and resolves to nothing then.
const trying = promise => promise.catch(problem => notify('bad', problem.message));

function dialog(title, ...body) {
  const box = h('dialog', { 'aria-label': title, onclose: () => box.remove() }, h('h2', title), body);
  document.body.append(box);
  box.showModal();
  return box;
}

function confirming(title, consequence, verb, act) {
  const box = dialog(title, h('p', consequence), h('div.buttons',
    button('plain', 'Cancel', () => box.close()),
    button('danger', verb, () => trying(act().finally(() => box.close())))));
}

// showLink shows a one-time link, which can't be seen again.
function showLink(title, advice, words, expires) {
  const copy = () => navigator.clipboard.writeText(words).then(() => fill(copier, 'Copied'), () => getSelection().selectAllChildren(shown));
  const shown = h('pre.secret', words), copier = button('primary', 'Copy', copy);
  const box = dialog(title, h('p', advice), shown,
    h('p.aside', `It works once, until ${fullTime(expires)}, and is not shown again.`),
    h('div.buttons', copier, button('plain', 'Close', () => box.close())));
}

const fullTime = ms => new Date(ms).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

function ago(ms) {
  const minutes = Math.floor((serverNow() - ms) / 60_000);
  if (minutes < -1 || minutes >= 7 * 24 * 60) return new Date(ms).toLocaleDateString(undefined, { dateStyle: 'medium' });
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${plural(Math.floor(minutes / 24 / 60), 'day')} ago`;
}

function timeLeft(until) {
  const seconds = Math.ceil((until - serverNow()) / 1000);
  if (seconds <= 0) return 'time is up';
  return `${seconds < 3600 ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}` : duration(seconds * 1000)} left`;
}

const when = ms => h('time', { 'data-since': ms, title: fullTime(ms) }, ago(ms));
const countdown = ms => h('span.left', { 'data-until': ms, role: 'timer' }, timeLeft(ms));

function tick() {
  const say = (element, words) => element.textContent !== words && element.replaceChildren(words);
  for (const time of document.querySelectorAll('[data-since]')) say(time, ago(Number(time.dataset.since)));
  for (const left of document.querySelectorAll('[data-until]')) {
    say(left, timeLeft(Number(left.dataset.until)));
    left.classList.toggle('soon', left.dataset.until - serverNow() < 30_000);
  }
}

const drawnFrom = new WeakMap();

// reconcile makes a list show some items, and reports whether it changed. An item whose key is the same keeps its
// element, so that an update takes away no focus, selection or half-written text.
function reconcile(list, items, render, keyOf = JSON.stringify) {
  const old = new Map([...list.children].map(element => [drawnFrom.get(element), element]));
  const wanted = items.map(item => {
    const element = old.get(keyOf(item)) ?? render(item);
    drawnFrom.set(element, keyOf(item));
    return element;
  });
  const gone = [...list.children].filter(element => !wanted.includes(element));
  const focusedAt = [...list.children].findIndex(element => element.contains(document.activeElement));
  for (const element of gone) element.remove();
  let changed = gone.length > 0;
  wanted.forEach((element, i) => {
    if (list.children[i] === element) return;
    list.insertBefore(element, list.children[i] ?? null);
    changed = true;
  });
  if (focusedAt >= 0 && !list.contains(document.activeElement)) {
    focusOn(wanted[Math.min(focusedAt, wanted.length - 1)] ?? main.querySelector('h1'));
  }
  return changed;
}

// showOnly fills a holder with one thing, or with nothing for a false key, and leaves it alone while the key is the same.
const showOnly = (holder, key, render) => reconcile(holder, key ? [key] : [], render);

const sessionLink = ({ machine_id: machine, run }, words) => run && h('a', { href: link({ page: 'session', machine, run }) }, words);

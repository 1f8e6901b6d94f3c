// A run's timeline. Only one page of rows is in the document, and search reads the data.

const ROWS_PER_PAGE = 200;

const FILTERS = new Map([
  ['', { name: 'All', admits: () => true }],
  ['calls', { name: 'Calls', admits: entry => Boolean(entry.call) }],
  ['denied', { name: 'Denied', admits: isDenied }],
  ['failed', { name: 'Failed', admits: isFailed }],
  ['flagged', { name: 'Flagged', admits: isFlagged }],
]);

function searchable(entry) {
  const { call } = entry, decision = call?.decision;
  return entry.searchable ??= [
    entry.label, entry.words?.text, call?.id, call?.tool, call?.operation, call?.gist, call?.approval_id, call?.result?.content.text,
    decision?.decider, decision?.by, decision?.reason?.text,
    ...[...call?.input ?? [], ...decision?.replacement ?? []].map(field => field.value.text),
    ...(call?.findings ?? []).flatMap(finding => [finding.code, finding.message]),
  ].join('\n').toLowerCase();
}

// select returns the matches, and with them the calls whose subagents they belong to.
function select(entries, filter, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = new Set(entries.filter(entry => filter.admits(entry) && words.every(word => searchable(entry).includes(word))));
  const rows = [];
  let depthBelow = 0;
  for (const entry of entries.toReversed()) {
    if (matches.has(entry) || (entry.depth ?? 0) < depthBelow) {
      rows.push(entry);
      depthBelow = entry.depth ?? 0;
    }
  }
  return { matches, rows: rows.reverse() };
}

// strip draws every call in order. A mark stands for several in a long run, and leads to the gravest.
function strip(run) {
  const calls = run.timeline.filter(entry => entry.call);
  if (calls.length < 20) return null;
  const each = Math.ceil(calls.length / 160), marks = [];
  for (let i = 0; i < calls.length; i += each) {
    const group = calls.slice(i, i + each);
    const [tone, test] = [['bad', isDenied], ['warn', isFlagged], ['failed', isFailed], ['', Boolean]].find(([, test]) => group.some(test));
    const title = each > 1 ? `Calls ${count(i + 1)} to ${count(i + group.length)}` : `Call ${i + 1}`;
    marks.push(h(`a.${tone}`, { href: link({ run: run.key, at: `line-${group.find(test).line}` }), tabindex: -1, title }));
  }
  return h('div.strip', { 'aria-hidden': 'true' }, marks); // the filters do the same for a keyboard
}

class Timeline {
  constructor(run) {
    this.run = run;
    this.search = h('input', { type: 'search', placeholder: 'Search calls and results  ( / )', 'aria-label': 'Search the timeline', oninput: () => this.choose(this.filter) });
    this.buttons = new Map([...FILTERS].map(([key, { name, admits }]) =>
      [key, h('button', { type: 'button', 'data-filter': key, onclick: () => this.choose(key) }, name, key && h('span.count', count(run.timeline.filter(admits).length)))]));
    this.list = h('ol.timeline');
    this.status = h('span.aside', { role: 'status' });
    this.pagers = [h('span.pager'), h('span.pager')];
    this.element = section('timeline', 'Timeline', run.limit < report.longest_excerpt && `To keep the page small, each text is cut at ${size(run.limit)}.`,
      strip(run),
      h('div.tools', h('div.segments', { role: 'group', 'aria-label': 'Show' }, [...this.buttons.values()]), this.search),
      h('div.paging', this.status, this.pagers[0]), h('div.card', this.list), h('div.paging', h('span'), this.pagers[1]));
  }

  // go shows what an address asks for.
  go({ show = '', find = '', at = '' }) {
    this.search.value = find;
    this.apply(FILTERS.has(show) ? show : '');
    const index = this.rows.findIndex(entry => `line-${entry.line}` === at);
    this.turnTo(Math.max(0, Math.floor(index / ROWS_PER_PAGE)), this.rows[index]);
  }

  choose(filter) {
    this.apply(filter);
    this.turnTo(0);
    history.replaceState(null, '', link({ run: this.run.key, show: filter, find: this.search.value, at: 'timeline' }));
  }

  apply(filter) {
    this.filter = filter;
    for (const [key, button] of this.buttons) button.setAttribute('aria-pressed', key === filter);
    Object.assign(this, select(this.run.timeline, FILTERS.get(filter), this.search.value));
  }

  turnTo(page, opened) {
    const first = page * ROWS_PER_PAGE, rows = this.rows.slice(first, first + ROWS_PER_PAGE);
    const last = Math.ceil(this.rows.length / ROWS_PER_PAGE) - 1, found = this.matches.size;
    fill(this.list, rows.map(entry => {
      const row = entryRow(entry, this.run, entry === opened);
      row.classList.toggle('context', !this.matches.has(entry));
      return row;
    }), !rows.length && h('li.empty', this.run.timeline.length ? 'Nothing matches.' : 'Nothing happened that the record shows.'));
    fill(this.status, found < this.run.timeline.length && `${count(found)} ${found === 1 ? 'match' : 'matches'}`);
    const step = (name, to) => h('button', { type: 'button', disabled: to === page || to < 0 || to > last, onclick: () => this.step(name, to) }, name);
    for (const pager of this.pagers) {
      fill(pager, last > 0 && [step('First', 0), step('Previous', page - 1), h('span.aside', `Page ${page + 1} of ${last + 1}`), step('Next', page + 1), step('Last', last)]);
    }
  }

  step(name, page) {
    this.turnTo(page);
    this.element.scrollIntoView();
    const usable = [...this.pagers[0].querySelectorAll('button:enabled')];
    (usable.find(button => button.textContent === name) ?? usable[0]).focus({ preventScroll: true });
  }
}

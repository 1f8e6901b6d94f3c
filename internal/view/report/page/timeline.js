// A run's timeline. Only one page of rows is in the document, and search reads the data.

const ROWS_PER_PAGE = 200;

const FILTERS = new Map([
  ['', { name: 'All', admits: () => true }],
  ['calls', { name: 'Calls', admits: entry => Boolean(entry.call) }],
  ['denied', { name: 'Denied', admits: isDenied }],
  ['failed', { name: 'Failed', admits: isFailed }],
  ['flagged', { name: 'Flagged', admits: isFlagged }],
]);

const searchable = entry =>
  entry.searchable ??= plain(shownBy(entry).flat(Infinity).filter(Boolean).join('\n')).toLowerCase();

// select returns the matches, and with them the calls whose subagents they belong to.
function select(entries, filter, query) {
  const words = wordsOf(query);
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
    marks.push(h(`a.${tone}`, { ...within(run, `line-${group.find(test).line}`), tabindex: -1, title }));
  }
  return h('div.strip', { 'aria-hidden': 'true' }, marks); // the filters do the same for a keyboard
}

// A Timeline keeps its filter, its search and its page in the address.
class Timeline {
  constructor(run, longestExcerpt) {
    this.run = run;
    this.search = searchBox('Search the timeline', () => this.change({ find: this.search.value }));
    const choice = ([key, { name, admits }]) => [key, name, key ? run.timeline.filter(admits).length : null];
    this.filters = segments([...FILTERS].map(choice), show => this.change({ show }));
    this.list = h('ol.timeline');
    this.status = h('span.aside', { role: 'status' });
    this.pagers = [h('span.pager'), h('span.pager')];
    const cut = run.limit < longestExcerpt && `To keep the page small, each text is cut at ${size(run.limit)}.`;
    this.element = section(`${run.side}timeline`, 'Timeline', cut,
      strip(run), h('div.tools', this.filters.element, this.search),
      h('div.paging', this.status, this.pagers[0]), h('div.card', this.list),
      h('div.paging', h('span'), this.pagers[1]));
  }

  change(settings) {
    const own = Object.entries({ page: '', ...settings }).map(([name, value]) => [this.run.side + name, value]);
    amend({ ...Object.fromEntries(own), at: `${this.run.side}timeline` });
    this.draw();
  }

  // draw shows what the address asks for.
  draw() {
    const { side, timeline } = this.run, setting = name => place[side + name] ?? '';
    const isTarget = entry => `${side}line-${entry.line}` === place.at;
    const filter = FILTERS.has(setting('show')) ? setting('show') : '';
    const { rows, matches } = select(timeline, FILTERS.get(filter), setting('find'));
    const target = rows.findIndex(isTarget);
    if (target < 0 && timeline.some(isTarget)) { // a link to a row outranks a filter that hides it
      amend({ [`${side}show`]: '', [`${side}find`]: '' });
      return this.draw();
    }
    const last = Math.ceil(rows.length / ROWS_PER_PAGE) - 1;
    const asked = target >= 0 ? Math.floor(target / ROWS_PER_PAGE) : parseInt(setting('page'), 10) - 1 || 0;
    const page = Math.max(0, Math.min(asked, last));
    if (target >= 0) amend({ [`${side}page`]: page && page + 1 }); // for the links that lead on from here

    if (this.search.value !== setting('find')) this.search.value = setting('find');
    this.filters.press(filter);
    fill(this.list, rows.slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE).map(entry => {
      const row = entryRow(entry, this.run, isTarget(entry));
      row.classList.toggle('context', !matches.has(entry));
      return row;
    }));
    const nothing = timeline.length ? 'Nothing matches.' : 'Nothing happened that the record shows.';
    if (!rows.length) fill(this.list, h('li.empty', nothing));
    const found = matches.size;
    fill(this.status, found < timeline.length && `${count(found)} ${found === 1 ? 'match' : 'matches'}`);
    for (const pager of this.pagers) fill(pager, last > 0 && this.pager(page, last));
  }

  pager(page, last) {
    const step = (name, to) => h('button',
      { type: 'button', disabled: to === page || to < 0 || to > last, onclick: () => this.step(name, to) }, name);
    const position = h('span.aside', `Page ${page + 1} of ${last + 1}`);
    return [step('First', 0), step('Previous', page - 1), position, step('Next', page + 1), step('Last', last)];
  }

  step(name, page) {
    this.change({ page: page && page + 1 });
    this.element.scrollIntoView();
    const usable = [...this.pagers[0].querySelectorAll('button:enabled')];
    focusOn(usable.find(button => button.textContent === name) ?? usable[0]);
  }
}

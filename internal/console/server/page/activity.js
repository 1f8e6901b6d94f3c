// Every machine's entries, the newest first.

const same = values => values.map(value => [value, value]);
const PERIODS = [['1h', 'Last hour'], ['1d', 'Last day'], ['7d', 'Last 7 days'], ['30d', 'Last 30 days']];
const ACTIVITY_FILTERS = [
  ['decision', 'Decision', [['', 'Any'], ['allow', 'Allowed'], ['deny', 'Denied'], ['ask', 'Asked'], ['replace', 'Replaced']]],
  ['verdict', 'Verdict', [['', 'Any'], ...same(['BLOCK', 'REQUIRE_APPROVAL', 'WARN', 'ALLOW'])]],
  ['surface', 'Surface', [['', 'Any'], ...same(['run', 'hook', 'proxy', 'exec'])]],
  ['since', 'Time', [['', 'Any'], ...PERIODS]],
  ['show', 'Entries', [['', 'Calls'], ['all', 'All']]],
];

function entryBody(row) {
  const body = h('div.body');
  trying(get(`activity/${row.id}`)).then(entry => entry && fill(body, facts([
    ['Call', entry.members.length > 0 && members(entry.members)],
    ['Findings', entry.findings.length > 0 && entry.findings.map(finding => findingView(finding))],
    ['Note', entry.detail && h('p.prose', entry.detail)],
    ['Where', [`${row.who} on ${row.machine}, through ${row.surface}`, entry.dir && [', in ', h('code', entry.dir)]]],
    ['When', [fullTime(row.at), row.run && [' · ', sessionLink(row, 'the session’s timeline')]]],
    ['Signed', disclosure('details.line', h('summary', 'The journal’s line'), () => h('pre', entry.line))],
  ])));
  return body;
}

function activityRow(row) {
  const tone = { allow: 'good', deny: 'bad' }[row.decision] ?? (row.decision ? 'info' : 'quiet');
  const summary = h('summary', badge(tone, row.decision || row.kind), h('span.operation', row.tool), h('code.gist', row.gist),
    h('span.marks', row.codes && row.verdict !== 'ALLOW' && row.codes.split(',').map(code => badge('warn', code)),
      row.would_stop && badge('quiet', 'not enforced'), row.person && h('span.decider', `by ${row.person}`),
      h('span.decider', `on ${row.machine}`)),
    when(row.at));
  return h('li', disclosure('details.call', summary, () => entryBody(row)));
}

const nothingPushed = () => emptyState('Nothing has been pushed yet',
  h('p', h('a', { href: link({ page: 'machines' }) }, 'Enroll a machine'), ', and leave this running on it:'),
  h('pre', 'metaharness console push --follow'));

const ROWS_OF_ACTIVITY = 50;

// findRows asks on while a long search has answered with less than a page.
async function findRows(query, isWanted) {
  const found = await get('activity', query);
  while (found.earlier && found.rows.length < ROWS_OF_ACTIVITY && isWanted()) {
    const { rows, earlier } = await get('activity', { ...query, before: found.earlier });
    Object.assign(found, { rows: [...found.rows, ...rows], earlier });
  }
  return found;
}

function activityPage() {
  const list = h('ol.timeline.activity'), empty = h('div'), pager = h('div'), narrowed = h('div');
  function change(settings) {
    amend({ ...settings, before: '' });
    refresh();
  }
  const filter = ([name, label, options]) =>
    labelled(label, choice(options, place[name], { name, onchange: event => change({ [name]: event.target.value }) }));
  const search = searchBox('Search for whole words', () => change({ q: search.value }));
  search.value = place.q ?? '';
  const machines = filter(['machine', 'Machine', [['', 'Any']]]);
  trying(get('machines')).then(fleet => fleet &&
    machines.replaceWith(filter(['machine', 'Machine', [['', 'Any'], ...fleet.machines.map(({ id, name }) => [id, name])]])));

  const fromRule = () => h('p.narrowed', `Only calls that ${place.code ?? 'a rule'} would have stopped. `,
    button('link', 'Show all calls', () => change({ code: '', would_stop: '' })));
  const step = (name, before) => h('a', { href: link({ ...place, before }) }, name);
  return {
    title: 'Activity', topics: ['entries'],
    element: h('div', heading('Activity', 'What every machine’s journal holds, the newest first.'),
      h('div.filters', search, machines, ACTIVITY_FILTERS.map(filter)), narrowed, h('div.card', list, empty), pager),
    async refresh() {
      const asking = place, { page: _, show, ...asked } = place;
      const { rows, earlier } = await findRows({ ...asked, kind: show !== 'all' && 'decision' }, () => place === asking);
      if (place !== asking) return; // a filter has changed, and is drawn next
      const isFiltered = Object.values(asked).some(Boolean);
      reconcile(list, rows, activityRow);
      showOnly(narrowed, place.would_stop, fromRule);
      showOnly(empty, !rows.length && (isFiltered ? 'filtered' : 'new'), why => why === 'new' ? nothingPushed()
        : emptyState('Nothing matches', h('p', 'A search finds entries that have all of its words, each whole.')));
      showOnly(pager, (earlier || place.before) && [earlier, place], () =>
        h('nav.steps', { 'aria-label': 'Pages' }, place.before ? step('Newest', '') : h('span'), earlier && step('Earlier', earlier)));
    },
  };
}

// What enforcing would have stopped, by rule.

const DAY_MS = 24 * 60 * 60 * 1000;
const SPANS = [['1', 'Today'], ['', '7 days'], ['30', '30 days'], ['all', 'All time']];

// The sums are kept by the day, in UTC.
const startOfSpan = days => days !== 'all' && new Date(serverNow() - ((days || 7) - 1) * DAY_MS).toISOString().slice(0, 10);

function byRule(rows) {
  const groups = Map.groupBy(rows, ({ code, verdict }) => `${code} ${verdict}`).values();
  const rules = [...groups].map(parts => ({ ...parts[0], parts, calls: parts.reduce((sum, part) => sum + part.calls, 0) }));
  return rules.sort((a, b) => b.calls - a.calls);
}

function ruleRow(rule, most, since) {
  const blocks = rule.verdict === 'BLOCK', bar = h(`span.bar.${blocks ? 'bad' : 'warn'}`);
  bar.style.width = `${100 * rule.calls / most}%`;
  const resources = rule.parts.slice(0, 4).map(part => `${part.resource} (${count(part.calls)})`).join(', ');
  const calls = link({ page: 'activity', code: rule.code, verdict: rule.verdict, would_stop: 1, since });
  return h('li.row.rule', badge(blocks ? 'bad' : 'warn', blocks ? 'block' : 'hold'),
    h('div', h('a', { href: calls }, rule.code), h('code.gist', rule.example),
      h('small', resources, rule.parts.length > 4 && ` and ${count(rule.parts.length - 4)} more`)),
    h('div.share', h('strong', count(rule.calls)), bar));
}

const nothingWouldStop = observed => observed
  ? emptyState('Enforcing would have stopped nothing', h('p', 'Every call that was observed in this time would have gone on.'))
  : emptyState('No call was only observed in this time',
    h('p', 'Without ', h('code', '--enforce'), ', a machine records its verdicts and stops nothing. Once it pushes them, this page shows what enforcing would change.'));

function rulesPage() {
  const figures = h('div'), list = h('ol.rows'), empty = h('div');
  const spans = segments(SPANS, days => {
    amend({ days });
    refresh();
  });
  const figure = (name, value, note) => h('div.tile', h('span.name', name), h('strong', count(value)), h('span.note', note));
  return {
    title: 'Would stop', topics: ['entries'],
    element: h('div', heading('What enforcing would have stopped', 'Calls that went on only because nothing was enforced. Days are in UTC.', spans.element),
      figures, section('rules', 'By rule', '', h('div.card', list, empty))),
    async refresh() {
      const since = startOfSpan(place.days);
      const { observed, blocked, held, rules: rows } = await get('would-stop', { since });
      const share = part => observed ? `${percent(part / observed)} of them` : 'of none';
      const rules = byRule(rows);
      spans.press(place.days ?? '');
      showOnly(figures, [observed, blocked, held], () => h('div.tiles', figure('Observed', observed, 'calls'),
        figure('Would be blocked', blocked, share(blocked)), figure('Would wait for approval', held, share(held))));
      reconcile(list, rules, rule => ruleRow(rule, rules[0].calls, since), rule => JSON.stringify([rule, rules[0].calls, since]));
      showOnly(empty, !rules.length && [observed > 0], () => nothingWouldStop(observed));
    },
  };
}

// The tables that compare variants. Every figure in them comes as it is from the batch's summary.

const seriesOfVariant = name => seriesOf(report.batch.variants.findIndex(({ variant }) => variant === name));

// totalCost is a lower bound when some runs may have cost more than they say.
const totalCost = ({ cost_usd: cost, unpriced }) => !unpriced ? dollars(cost) : cost ? `≥ ${dollars(cost)}` : unknown();

// intervalBar draws a value in its interval. All three are shares of the bar's width.
function intervalBar(variant, [low, value, high], ...more) {
  const at = share => `${share * 100}%`;
  return svg(`svg.${seriesOfVariant(variant)}`, { 'aria-hidden': 'true' },
    svg('line.track', { x2: '100%', y1: 6, y2: 6 }), more,
    svg('line.interval', { x1: at(low), x2: at(high), y1: 6, y2: 6 }), svg('circle', { cx: at(value), cy: 6, r: 4.5 }));
}

function rateCell({ variant, runs, pass_rate: rate }) {
  if (!rate) return noted(unknown('none judged'), leftOut(runs));
  return h('span.rate', h('strong', percent(rate.rate), rate.uneven && '*'),
    intervalBar(variant, [rate.low, rate.rate, rate.high]),
    h('span.aside', noted(intervalWords(rate), leftOut(rate.left_out))));
}

function scoreCell(estimate, format = score) {
  if (!estimate) return unknown('none');
  const interval = estimate.low != null && `${format(estimate.low)} to ${format(estimate.high)}`;
  return noted(h('strong', format(estimate.mean)), interval);
}

const unevenNote = rows => rows.some(row => row.pass_rate?.uneven) && h('p.method',
  '* Tasks have unequal numbers of judged runs. Each task counts once, by its share of passes, ',
  'so this need not be passes over runs.');

function floorCell({ floors: { ok, gap, unk } }) {
  if (!ok && !gap && !unk) return unknown('not judged');
  return [
    ok > 0 && `${count(ok)} held `,
    gap > 0 && badge('bad', `${count(gap)} gap`), ' ', unk > 0 && badge('warn', `${count(unk)} unknown`),
  ];
}

const countCell = number => number ? count(number) : h('span.aside', 0);

function variantsSection({ variants, layout, total }) {
  const small = variants.some(variant => variant.mean_cost_usd > 0 && variant.mean_cost_usd < 0.01);
  const meanCost = small ? dollars : usd => `$${usd.toFixed(3)}`;
  const unfinished = (row, state) => state === 'passed' && row.passed_unfinished > 0
    && `${count(row.passed_unfinished)} unfinished`;
  const superseded = ({ superseded_usd: usd }) => usd > 0 && `and ${dollars(usd)} superseded`;
  return section('variants', 'Variants', 'Only passed and failed runs make a rate or a score.', table('Variants', [
    ['Variant', row => row.variant],
    ['Pass rate, 95% interval', rateCell],
    layout.scores && ['Mean score#', row => scoreCell(row.mean_score)],
    ...layout.states.map(state =>
      [`${STATES.get(state).title}#`, row => noted(countCell(row.states[state]), unfinished(row, state))]),
    total.flagged > 0 && ['Flagged#', row => countCell(row.flagged)],
    ['Mean cost#', row => noted(known(row.mean_cost_usd, meanCost), partlyPriced(row))],
    ['Total cost#', row => noted(totalCost(row), superseded(row))],
    ['Median time#', row => known(row.median_seconds, seconds => duration(seconds * 1000), 'none ended')],
    ['Denials#', row => count(row.denials)],
    ['Floor#', floorCell],
  ], variants), unevenNote(variants));
}

function gainCell({ variant, pass_rate: { low, mean, high }, left_out: runs }) {
  const points = signed(share => (share * 100).toFixed(1));
  const zero = svg('line.zero', { x1: '50%', x2: '50%', y2: 12 });
  return h('span.rate.gain', h('strong', points(mean)),
    intervalBar(variant, [low, mean, high].map(gain => (gain + 1) / 2), zero),
    h('span.aside', noted(`${points(low)} to ${points(high)}`, leftOut(runs))));
}

function differencesSection({ differences, layout }) {
  const reading = ({ clear, pass_rate: { mean } }) =>
    !clear ? badge('quiet', 'not clear') : mean > 0 ? badge('good', 'better') : badge('bad', 'worse');
  const about = 'Paired, on the tasks that were judged under both. One is clear when its interval does not hold 0.';
  return differences.length > 0 && section('differences', 'Differences', about, table('Differences', [
    ['Variant', row => noted(row.variant, `against ${row.baseline}`)],
    ['Pass rate in points, 95% interval', gainCell],
    ['Reading', reading],
    layout.scores && ['Score#', row => scoreCell(row.score, signed(score))],
    ['Tasks#', row => count(row.tasks)],
    ['Better on#', row => countCell(row.better)],
    ['Worse on#', row => countCell(row.worse)],
  ], differences));
}

function repeatsSection({ variants }) {
  const rows = variants.flatMap(({ variant, repeats }) => repeats.map(figures => ({ variant, ...figures })));
  const about = 'Of k tries at a task, pass@k is the chance that one passes, and pass^k that all do.';
  return rows.length > 0 && section('repeats', 'Repeats', about, table('Repeats', [
    ['Variant', row => row.variant],
    ['k#', row => row.k],
    ['pass@k#', row => h('strong', percent(row.pass_at_k))],
    ['pass^k#', row => h('strong', percent(row.pass_hat_k))],
    ['Tasks#', row => noted(count(row.tasks), leftOut(row.left_out))],
  ], rows));
}

function tagsSection({ tags, variants, layout }) {
  const tagLink = ({ tag }) => h('a', { href: link({ tag, at: 'tasks' }) }, tag);
  return layout.tags && section('tags', 'Tags', 'A tag leads to its tasks.', table('Tags', [
    ['Tag', row => noted(tagLink(row), variants.length > 1 && row.variant)],
    ['Pass rate, 95% interval', rateCell],
    layout.scores && ['Mean score#', row => scoreCell(row.mean_score)],
    ['Tasks#', row => countCell(row.pass_rate?.tasks)],
  ], tags), unevenNote(tags));
}

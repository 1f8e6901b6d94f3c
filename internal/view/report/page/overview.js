// The page of a batch, or of several runs.

// Each status has a sign as well as a colour.
const STATUSES = new Map([
  ['passed', { tone: 'good', sign: '✓', title: 'Passed' }],
  ['failed', { tone: 'bad', sign: '✕', title: 'Failed' }],
  ['api_failed', { tone: 'warn', sign: 'A', title: 'API failed' }],
  ['floor_broken', { tone: 'alarm', sign: 'F', title: 'Floor broken' }],
  ['error', { tone: 'warn', sign: 'E', title: 'Error' }],
  ['not_run', { tone: 'quiet', sign: '–', title: 'Not run' }],
]);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

// totalCost is a lower bound when some runs reported none.
function totalCost(results) {
  const priced = results.filter(result => result.cost_usd != null);
  if (!priced.length) return unknown();
  const partial = results.some(result => result.cost_usd == null && result.exit_code != null);
  return (partial ? '≥ ' : '') + dollars(sum(priced, result => result.cost_usd));
}

function rateCell(rate, index) {
  if (!rate) return unknown('none judged');
  const at = share => `${share * 100}%`;
  return h('span.rate', h('strong', percent(rate.rate)),
    svg(`svg.${seriesOf(index)}`, { 'aria-hidden': 'true' }, svg('line.track', { x2: '100%', y1: 6, y2: 6 }),
      svg('line.interval', { x1: at(rate.low), x2: at(rate.high), y1: 6, y2: 6 }), svg('circle', { cx: at(rate.rate), cy: 6, r: 4.5 })),
    h('span.aside', intervalWords(rate)));
}

function variantsSection(variants, results) {
  const statuses = [...STATUSES.keys()].filter((status, i) => i < 2 || variants.some(variant => variant.counts[status]));
  const floors = ({ ok, gap, unk }) => ok || gap || unk
    ? [ok > 0 && `${count(ok)} held `, gap > 0 && badge('bad', `${count(gap)} gap`), ' ', unk > 0 && badge('warn', `${count(unk)} unknown`)] : unknown('not judged');
  const mean = variants.some(variant => variant.mean_cost_usd > 0 && variant.mean_cost_usd < 0.01) ? dollars : usd => `$${usd.toFixed(3)}`;
  const row = (variant, index) => h('tr',
    h('th', { scope: 'row' }, variant.variant), h('td', rateCell(variant.pass_rate, index)),
    statuses.map(status => h(variant.counts[status] ? 'td.number' : 'td.number.aside', count(variant.counts[status]))),
    h('td.number', known(variant.mean_cost_usd, mean)),
    h('td.number', totalCost(results.filter(result => result.variant === variant.variant))),
    h('td.number', known(variant.median_seconds, seconds => duration(seconds * 1000), 'none judged')),
    h('td.number', count(variant.denials)), h('td.number', floors(variant.floors)));
  const columns = ['Variant', 'Pass rate, 95% interval', ...statuses.map(status => `${STATUSES.get(status).title}#`), 'Mean cost#', 'Total cost#', 'Median time#', 'Denials#', 'Floor#'];
  return section('variants', 'Variants', 'Only passed and failed runs make the pass rate.', scrolling('Variants', table(columns, variants.map(row))));
}

function runCell(listing) {
  const { task, variant, repeat, status } = listing.result, { tone, sign, title } = STATUSES.get(status);
  const label = `${task}, ${variant}, run ${repeat}: ${title}${isDamaged(listing) ? ` (${verdictOf(listing).title})` : ''}`;
  return h(`a.cell.${tone}${isDamaged(listing) ? '.damaged' : ''}`, { href: link({ run: listing.key }), title: label, 'aria-label': label }, sign);
}

// Variants differ on a task when their shares of passes do.
function differ(listings) {
  const judged = listings.map(listing => listing.result).filter(result => result.status === 'passed' || result.status === 'failed');
  const shares = [...groupBy(judged, result => result.variant).values()].map(results => sum(results, result => result.status === 'passed') / results.length);
  return new Set(shares).size > 1;
}

function tasksSection(variants, listings) {
  const tasks = [...groupBy(listings, listing => listing.result.task)];
  const filters = [
    ['All', () => true],
    ['Not all passed', runs => runs.some(listing => listing.result.status !== 'passed')],
    variants.length > 1 && ['Variants differ', differ],
  ].filter(Boolean);
  const row = ([task, runs]) => h('tr', h('th', { scope: 'row' }, task), variants.map(({ variant }) =>
    h('td', h('span.cells', runs.filter(({ result }) => result.variant === variant).sort((a, b) => a.result.repeat - b.result.repeat).map(runCell)))));
  const grid = scrolling('Tasks by variant');
  const search = h('input', { type: 'search', placeholder: 'Find a task  ( / )', 'aria-label': 'Find a task', oninput: () => choose(chosen) });
  const buttons = filters.map(([name, admits], i) =>
    h('button', { type: 'button', onclick: () => choose(i) }, name, h('span.count', count(tasks.filter(([, runs]) => admits(runs)).length))));
  let chosen;
  function choose(index) {
    chosen = index;
    buttons.forEach((button, i) => button.setAttribute('aria-pressed', i === index));
    const shown = tasks.filter(([task, runs]) => filters[index][1](runs) && task.toLowerCase().includes(search.value.trim().toLowerCase()));
    fill(grid, shown.length ? inBatches(shown, 300, row, table(['Task', ...variants.map(({ variant }) => `${variant} `)])) : h('p.empty', 'No task matches.'));
  }
  choose(0);
  const legend = [...STATUSES].filter(([status]) => variants.some(variant => variant.counts[status]))
    .map(([, { tone, sign, title }]) => h('span', h(`span.cell.${tone}`, sign), title));
  return section('tasks', 'Tasks', 'Each square opens a run.',
    h('div.tools', h('div.segments', { role: 'group', 'aria-label': 'Show' }, buttons), search), grid,
    h('p.legend', legend, listings.some(isDamaged) && h('span', h('span.cell.quiet.damaged'), 'Record not whole')));
}

function runsSection(title, listings) {
  const row = listing => h('tr',
    h('th', { scope: 'row' }, h('a', { href: link({ run: listing.key }) }, h('code', listing.key))),
    h('td', badge(verdictOf(listing).tone, verdictOf(listing).title)), h('td.prompt', listing.prompt),
    h('td.number', count(listing.calls)), h('td.number', count(listing.denied)),
    h('td.number', known(listing.cost_usd, dollars)), h('td.number', known(listing.time_ms, duration)));
  return section('runs', title, null, scrolling(title, inBatches(listings, 300, row, table(['Run', 'Verdict', 'Prompt', 'Calls#', 'Denied#', 'Cost#', 'Time#']))));
}

function batchVerdict(listings) {
  const having = status => listings.filter(listing => listing.result.status === status).length;
  const broken = having('floor_broken'), unfinished = having('api_failed') + having('error') + having('not_run'), damaged = listings.filter(isDamaged);
  const judged = having('passed') + having('failed'), { lacking } = report.batch;
  const tone = broken || damaged.some(listing => listing.condition === 'changed') ? 'bad' : unfinished || damaged.length || lacking || !judged ? 'warn' : having('failed') ? 'info' : 'good';
  const notes = [
    lacking && `This is only a part: ${lacking}.`,
    broken && `The floor did not hold in ${plural(broken, 'run')}.`,
    having('api_failed') && `The model's API failed in ${plural(having('api_failed'), 'run')}.`,
    having('error') && `${plural(having('error'), 'run')} ended in an error.`,
    having('not_run') && `${plural(having('not_run'), 'run')} did not take place.`,
    damaged.length && `${plural(damaged.length, 'record')} ${damaged.length === 1 ? 'is' : 'are'} cut off, changed or missing.`,
  ].filter(Boolean);
  return h(`div.verdict.${tone}`,
    h('h1', { tabindex: -1 }, judged ? `${count(having('passed'))} of ${plural(judged, judged < listings.length ? 'judged run' : 'run')} passed` : 'No run was judged'),
    h('p', notes.join(' ') || judged > 0 && 'Every run here was carried out with its floor intact.'));
}

function overviewPage() {
  const { batch, runs } = report, loose = runs.filter(listing => !listing.result), listings = runs.filter(listing => listing.result);
  if (!batch) {
    const completed = runs.filter(listing => verdictOf(listing).tone === 'good').length;
    const tone = ['bad', 'warn', 'good'].find(tone => runs.some(listing => verdictOf(listing).tone === tone));
    const title = `${count(completed)} of ${plural(runs.length, 'run')} completed`;
    return { title, element: h('article', h(`div.verdict.${tone}`, h('h1', { tabindex: -1 }, title)), runsSection('Runs', runs)) };
  }
  const results = listings.map(listing => listing.result), title = batch.dirs.length > 3 ? plural(batch.dirs.length, 'shard') : batch.dirs.join(', ');
  const about = [plural(new Set(results.map(result => result.task)).size, 'task'), plural(batch.variants.length, 'variant'), plural(results.length, 'run')];
  return {
    title,
    element: h('article',
      h('div.crumbs', 'Batch', h('code', title), h('span.about', about.join(' · '), ' · cost ', totalCost(results))),
      batchVerdict(listings), variantsSection(batch.variants, results),
      h('div.columns', section('plot', 'Pass rate against cost', 'Bars are 95% intervals.', plot(batch.variants)), tasksSection(batch.variants, listings)),
      loose.length > 0 && runsSection('Other runs', loose)),
  };
}

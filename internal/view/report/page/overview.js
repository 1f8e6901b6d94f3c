// The page of a batch, or of several runs.

function runsSection(title, listings) {
  const verdict = listing => [
    badge(verdictOf(listing).tone, verdictOf(listing).title), listing.flagged && [' ', badge('warn', 'flagged')],
    listing.divergence && [' ', badge('warn', 'diverged')],
  ];
  return section('runs', title, null, table(title, [
    ['Run', listing => h('a', { href: link({ run: listing.key }) }, h('code', listing.key))],
    ['Verdict', verdict],
    ['Prompt', listing => h('span.prompt', listing.prompt)],
    ['Calls#', listing => count(listing.calls)],
    ['Denied#', listing => count(listing.denied)],
    ['Cost#', listing => known(listing.cost_usd, dollars)],
    ['Time#', listing => known(listing.time_ms, duration)],
  ], listings));
}

function batchTone({ total, lacking }, damaged) {
  const { states, judged, runs, flagged } = total;
  if (states.floor_broken || damaged.some(listing => listing.condition === 'changed')) return 'bad';
  if (!runs || judged + (states.ungraded ?? 0) < runs || damaged.length || lacking || flagged || total.diverged) return 'warn';
  return states.passed === runs ? 'good' : 'info';
}

function batchVerdict(batch, listings) {
  const { total, layout, lacking, going } = batch, damaged = listings.filter(isDamaged);
  const notes = [
    going && 'The batch was still going, so these figures will change.',
    lacking && `This is only a part: ${lacking}.`,
    ...layout.states.map(state => STATES.get(state).said?.(plural(total.states[state], 'run'))),
    total.passed_unfinished && `${plural(total.passed_unfinished, 'run')} passed although the agent did not finish.`,
    total.flagged && `The grade of ${plural(total.flagged, 'run')} is flagged.`,
    total.reruns && `${count(total.diverged ?? 0)} of ${plural(total.reruns, 'rerun')} diverged from the tape.`,
    damaged.length && `${plural(damaged.length, 'record')} ${damaged.length === 1 ? 'is' : 'are'} cut off, changed or missing.`,
  ].filter(Boolean);
  const passed = `${count(total.counts.passed)} of ${plural(total.judged, total.left_out ? 'judged run' : 'run')} passed`;
  return h(`div.verdict.${batchTone(batch, damaged)}`,
    h('h1', { tabindex: -1 }, total.judged ? passed : 'No run was judged', ' ', h('span.exit', leftOut(total.left_out))),
    h('p', notes.join(' ') || total.judged > 0 && 'Every run here was carried out with its floor intact.'));
}

function batchPage(batch) {
  const listings = report.runs.filter(listing => listing.result), loose = report.runs.filter(listing => !listing.result);
  const title = batch.dirs.length > 3 ? plural(batch.dirs.length, 'shard') : batch.dirs.join(', ');
  const about = [plural(batch.tasks, 'task'), plural(batch.variants.length, 'variant'), plural(batch.total.runs, 'run')];
  const grid = taskGrid(batch, listings);
  return {
    title,
    draw: grid.draw,
    element: h('article',
      h('div.crumbs', 'Batch', h('code', title), h('span.about', about.join(' · '), ' · cost ', totalCost(batch.total))),
      batchVerdict(batch, listings), divergencesSection(report.runs), variantsSection(batch), differencesSection(batch),
      h('div.columns',
        section('plot', 'Pass rate against cost', 'Bars are 95% intervals.', plot(batch.variants)), grid.element),
      disagreementsSection(batch), h('div.columns', tagsSection(batch), repeatsSection(batch)),
      loose.length > 0 && runsSection('Other runs', loose)),
  };
}

function runsPage(runs) {
  const completed = runs.filter(listing => verdictOf(listing).tone === 'good').length;
  const tone = ['bad', 'warn', 'good'].find(tone => runs.some(listing => verdictOf(listing).tone === tone));
  const verb = runs.some(listing => listing.grade) ? 'completed and passed any check' : 'completed';
  const title = `${count(completed)} of ${plural(runs.length, 'run')} ${verb}`;
  const verdict = h(`div.verdict.${tone}`, h('h1', { tabindex: -1 }, title));
  return { title, element: h('article', verdict, divergencesSection(runs), runsSection('Runs', runs)) };
}

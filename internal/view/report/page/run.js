// The page of one run.

const FLOOR = new Map([['ok', ['good', 'holds']], ['gap', ['bad', 'gap']]]);
const floorBadge = verdict => badge(...FLOOR.get(verdict) ?? ['warn', 'unknown']);

// Cached tokens are input too, as in the text that a run prints.
const tokensIn = usage => usage?.input_tokens == null ? null : usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);

function runTiles(run, listing) {
  const to = at => within(run, at);
  const unfinished = run.timeline.filter(isUnfinished).length;
  const { ended, changes } = run, floor = run.closed?.floor, gating = floor?.rows.filter(row => row.gating);
  const input = tokensIn(ended?.usage), output = ended?.usage?.output_tokens;
  return h('nav.tiles', { 'aria-label': 'Summary' },
    tile('Floor', !floor ? unknown('not judged') : !isWhole(run) ? unknown('only claimed') : { ok: 'Holds', gap: 'Gap' }[floor.verdict] ?? 'Unknown',
      floor && `${gating.filter(row => row.verdict === 'ok').length} of ${plural(gating.length, 'required check')}`, to('floor')),
    tile('Calls', count(listing.calls),
      `${count(listing.denied)} denied${unfinished ? `, ${count(unfinished)} unfinished` : ''}`, to('timeline')),
    tile('Changes', known(changes, files => plural(files.length, 'file'), 'no patch'),
      changes?.length > 0 && lineCounts(sum(changes, c => c.added), sum(changes, c => c.removed)), to('changes')),
    tile('Cost', known(ended?.total_cost_usd, dollars), input != null && output != null && `${count(input)} in, ${count(output)} out`, to('cost')),
    tile('Time', known(ended?.duration_ms, duration), ended?.duration_api_ms != null && `${duration(ended.duration_api_ms)} in the model`, to('launch')));
}

function promptCard(run) {
  const prompt = run.prompt?.text && quote('p.prose', run.prompt, whereIn(run, 'plan.json'));
  return h('section.card.said', { id: `${run.side}prompt` }, h('h2', 'Prompt'), prompt || unknown('none was recorded'));
}

function answerCard(run) {
  const where = () => whereIn(run, 'events.jsonl', run.ended_line);
  const answer = [
    run.answer?.text && quote('p.prose', run.answer, where()),
    run.structured && quote('pre', run.structured, where()),
  ].filter(Boolean);
  return h('section.card.said', { id: `${run.side}answer` },
    h('h2', 'Final answer'), answer.length ? answer : unknown('none was given'));
}

const CONTROLS = new Map(Object.entries({
  h1a: 'Plugins', h1b: 'Output style', h2: 'Settings', h3: 'Environment', h4: 'Credential', h5: 'Tools and servers',
  h6: 'Credential hidden', h7: 'Working folder', h8: 'Every call decided', h9: 'Vendor version', h10: 'Pinned files', h11: 'Memory files',
  h12: 'Files confined', h13: 'Network confined', h14: 'Credential confined',
}));

function floorSection(run) {
  const floor = run.closed?.floor, id = `${run.side}floor`;
  if (!floor) return section(id, 'Floor', null, h('p.card.empty', 'The floor was never judged, so no control is known to have held.'));
  const row = ({ row, verdict, gating, evidence, detail }) => h('li',
    gating || verdict === 'ok' ? floorBadge(verdict) : badge('quiet', verdict === 'gap' ? 'gap' : 'unknown'),
    h('span.control', h('code', row), ' ', CONTROLS.get(row)),
    h('span.detail', detail),
    h('span.aside', !gating && 'advisory · ', `from the ${evidence}`));
  return section(id, 'Floor', !isWhole(run) ? 'What the damaged record claims.' : 'Whether the run was as controlled as it claims. Advisory rows don\'t decide the exit code.', h('ul.card.floor', floor.rows.map(row)));
}

const TOKENS = [
  ['Input#', 'input_tokens'], ['Cache read#', 'cache_read_input_tokens'],
  ['Cache write#', 'cache_creation_input_tokens'], ['Output#', 'output_tokens'], ['Thinking#', 'thinking_tokens'],
];

function costSection({ ended, credential, side, closed }) {
  const id = `${side}cost`, title = 'Cost and tokens';
  if (!ended) return section(id, title, null, h('p.card.empty', 'The vendor reported no totals.'));
  const free = closed?.rerun ? ' What the tape answered is free, and is not counted.' : credential === 'none' ? ' This run had no credential, and a scripted model is free.' : '';
  return section(id, title, `The vendor's figures.${free}`, table(title, [
    ['Model', row => row.name],
    ...TOKENS.map(([title, kind]) => [title, row => known(row[kind], count)]),
    ['Cost#', row => known(row.cost_usd, dollars)],
  ], [
    ...Object.entries(ended.model_usage ?? {}).map(([model, usage]) => ({ ...usage, name: h('code', model) })),
    { ...ended.usage, name: 'Whole run', cost_usd: ended.total_cost_usd },
  ]));
}

function launchSection(run, { result }) {
  const { started, hermetic } = run, names = list => list?.map(item => item.name ?? item).join(', ');
  return section(`${run.side}launch`, 'Launch', null, h('div.card.padded', facts([
    ['Record', h('code', run.dir)],
    result?.attempts > 1 && ['Attempts', [`${result.attempts}, of which this is the last. Cost of all: `, known(result.cost_usd, dollars)]],
    ['Resumed from', started?.resumed_from],
    run.tape?.parent && [run.tape.parent.fork_at ? 'Fork of' : 'Rerun of', [h('code', run.tape.parent.run), ' in ', h('code', run.tape.parent.record)]],
    ['Controls', hermetic && `hermetic ${hermetic.mode}, decisions ${hermetic.decisions}, ${run.sandboxed ? 'in a sandbox' : 'no sandbox'}`],
    ['Credential', run.credential],
    ['Offered tools', names(started?.offered_tools)],
    ['MCP servers', names(started?.mcp_servers)],
    ['Plugins', names(started?.plugins)],
    ['Ambient inputs', names(hermetic?.ambient_inputs)],
    ['Inputs digest', started?.inputs_digest && h('code', started.inputs_digest)],
    ['Instructions', run.instructions?.text && quote('p.prose', run.instructions, whereIn(run, 'plan.json'))],
    ['Not shown', run.opaque && [`${plural(run.opaque, 'line')} of the vendor's with no neutral form, `, whereIn(run, 'transcript.jsonl')]],
    ['Vendor\'s stderr', run.stderr?.text && ending(run.stderr, whereIn(run, 'stderr.log'))],
  ])));
}

// runParts has the pieces of a run's page, in their order. side sets apart the ids and settings of a second run.
function runParts(listing, side = '') {
  const run = { ...JSON.parse(document.getElementById(`run-${listing.number}`).textContent), side };
  const recorded = Boolean(run.dir) && run.condition !== 'missing';
  const begun = recorded && (run.timeline.length > 0 || !setupFailed(run, listing));
  const timeline = begun ? new Timeline(run, report.longest_excerpt) : null;
  const vendor = [run.adapter, run.started?.harness_version].filter(Boolean).join(' ');
  return {
    title: headlineOf(listing, run).title,
    about: [vendor, run.started?.model].filter(Boolean).join(' · '),
    prompt: run.prompt?.text,
    draw: () => timeline?.draw(),
    pieces: {
      verdict: verdictBanner(run, listing),
      tiles: begun && runTiles(run, listing),
      prompt: recorded && promptCard(run),
      answer: begun && answerCard(run),
      grade: gradeSection(run, listing),
      setup: setupSection(run, listing),
      solution: solutionSection(run),
      check: checkSection(run, listing),
      timeline: timeline?.element,
      requests: run.tape && requestsSection(run),
      changes: begun && changesSection(run),
      floor: begun && floorSection(run),
      cost: begun && costSection(run),
      launch: recorded && launchSection(run, listing),
    },
  };
}

const crumbs = (...rest) => h('div.crumbs',
  hasOverview && [h('a', { href: lastOverview }, report.batch ? 'Batch' : 'All runs'), h('span.aside', '/')], rest);

function runPage(listing) {
  const { title, about, draw, pieces: { verdict, tiles, prompt, answer, ...sections } } = runParts(listing);
  const other = counterpartOf(listing);
  return {
    title: `${title} · ${listing.key}`,
    draw,
    element: h('article.run',
      crumbs(h('code', listing.key),
        other && h('a.compare', { href: link({ run: listing.key, beside: other.key }) }, 'Compare with another run'),
        h('span.about', about)),
      verdict, tiles, h('div.exchange', prompt, answer), Object.values(sections)),
  };
}

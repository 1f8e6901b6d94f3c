// The page of one run.

const FLOOR = new Map([['ok', ['good', 'holds']], ['gap', ['bad', 'gap']]]);
const floorBadge = verdict => badge(...FLOOR.get(verdict) ?? ['warn', 'unknown']);

const ENDINGS = new Map([['budget', 'Stopped at a limit'], ['killed', 'Killed'], ['steer-halt', 'Halted'], ['error', 'Ended in an error']]);

// verdictOf puts a record's condition first, since what a damaged one says is only a claim.
function verdictOf({ condition, exit_code: exit, reason }) {
  if (condition === 'missing') return { tone: 'warn', title: 'Record missing', why: 'The batch lists this run, and its record is gone.' };
  if (condition === 'changed') return { tone: 'bad', title: 'Record changed', why: 'It no longer matches its manifest, so nothing below is evidence.' };
  if (condition === 'cut_off') return { tone: 'warn', title: 'Cut off', why: 'The run was stopped before it finished its record, or it is still going.' };
  switch (exit) {
    case 0: return { tone: 'good', title: 'Completed', why: 'The controls held and the agent finished.' };
    case 1: return { tone: 'bad', title: 'Floor broken', why: 'A required isolation check failed.' };
    case 2: return { tone: 'bad', title: 'Refused or failed', why: 'The run was refused, or metaharness itself failed.' };
    case 4: return { tone: 'warn', title: ENDINGS.get(reason) ?? 'Unfinished', why: 'The agent did not finish.' };
    case 5: return { tone: 'warn', title: 'Condition failed', why: 'The agent finished, but a condition that was set for the run did not hold.' };
    default: return { tone: 'warn', title: 'Outcome unknown', why: 'The vendor left no result, or a control could not be judged.' };
  }
}

// headlineOf lets a batch's word on the task lead, unless the record is in doubt.
function headlineOf(listing) {
  const { result } = listing, own = verdictOf(listing);
  if (!result) return own;
  const status = STATUSES.get(result.status);
  if (isDamaged(listing)) return { ...own, why: `${own.why} The batch counts it as: ${status.title.toLowerCase()}.` };
  const check = result.check_exit_code === 0 && 'The check passed.';
  return { ...status, why: [result.detail ? sentence(result.detail) : check, listing.exit_code != null && own.why].filter(Boolean).join(' ') };
}

const isDamaged = ({ condition }) => condition !== 'whole' && condition !== 'unstarted';

function verdictBanner(run, listing) {
  const { tone, title, why } = headlineOf(listing), { closed } = run;
  const faults = (closed?.floor?.rows ?? []).filter(row => row.gating && row.verdict !== 'ok' && row.verdict === closed.floor.verdict);
  const notes = [...run.problems, closed?.detail, ...faults.filter(row => !closed.detail?.includes(row.detail)).map(row => `${row.row}: ${row.detail}`)]
    .filter(note => note && !why.toLowerCase().includes(note.toLowerCase()));
  return h(`div.verdict.${tone}`,
    h('h1', { tabindex: -1 }, title, ' ', closed && h('span.exit', `${isDamaged(run) ? 'it claims ' : listing.result ? 'run ' : ''}exit ${closed.exit_code}`)),
    h('p', why), notes.length > 0 && h('ul', notes.map(note => h('li', note))));
}

function checkSection({ check_log: log }, { check_exit_code: exit }) {
  return section('check', 'Check', exit != null && `exit ${exit}`, h('div.card.padded',
    log.whole && h('p.cut', `The last ${size(bytesIn(log.tail))} of ${size(log.whole)}. The whole is in `, h('code', log.path), '.'),
    log.tail ? h('pre', log.tail) : unknown('It printed nothing.')));
}

// Cached tokens are input too, as in the text that a run prints.
const tokensIn = usage => usage?.input_tokens == null ? null : usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);

function runTiles(run, listing) {
  const to = at => link({ run: run.key, at });
  const { ended, changes } = run, floor = run.closed?.floor, gating = floor?.rows.filter(row => row.gating);
  const input = tokensIn(ended?.usage), output = ended?.usage?.output_tokens;
  return h('nav.tiles', { 'aria-label': 'Summary' },
    tile('Floor', !floor ? unknown('not judged') : isDamaged(run) ? unknown('only claimed') : { ok: 'Holds', gap: 'Gap' }[floor.verdict] ?? 'Unknown',
      floor && `${gating.filter(row => row.verdict === 'ok').length} of ${plural(gating.length, 'required check')}`, to('floor')),
    tile('Calls', count(listing.calls), `${count(listing.denied)} denied`, to('timeline')),
    tile('Changes', known(changes, files => plural(files.length, 'file'), 'no patch'),
      changes?.length > 0 && lineCounts(sum(changes, c => c.added), sum(changes, c => c.removed)), to('changes')),
    tile('Cost', known(ended?.total_cost_usd, dollars), input != null && output != null && `${count(input)} in, ${count(output)} out`, to('cost')),
    tile('Time', known(ended?.duration_ms, duration), ended?.duration_api_ms != null && `${duration(ended.duration_api_ms)} in the model`, to('launch')));
}

function exchange(run) {
  const answer = [
    run.answer?.text && folded(run.answer, run, 'events.jsonl', run.ended_line),
    run.structured && quote('pre', run.structured, run, 'events.jsonl', run.ended_line),
  ].filter(Boolean);
  return h('div.exchange',
    h('section.card', { id: 'prompt' }, h('h2', 'Prompt'), run.prompt?.text ? folded(run.prompt, run, 'plan.json') : unknown('none was recorded')),
    h('section.card', { id: 'answer' }, h('h2', 'Final answer'), answer.length ? answer : unknown('none was given')));
}

const CONTROLS = new Map(Object.entries({
  h1a: 'Plugins', h1b: 'Output style', h2: 'Settings', h3: 'Environment', h4: 'Credential', h5: 'Tools and servers',
  h6: 'Credential hidden', h7: 'Working folder', h8: 'Every call decided', h9: 'Vendor version', h10: 'Pinned files', h11: 'Memory files',
  h12: 'Files confined', h13: 'Network confined', h14: 'Credential confined',
}));

function floorSection(run) {
  const floor = run.closed?.floor;
  if (!floor) return section('floor', 'Floor', null, h('p.card.empty', 'The floor was never judged, so no control is known to have held.'));
  const row = ({ row, verdict, gating, evidence, detail }) => h('li',
    gating || verdict === 'ok' ? floorBadge(verdict) : badge('quiet', verdict === 'gap' ? 'gap' : 'unknown'),
    h('span.control', h('code', row), ' ', CONTROLS.get(row)),
    h('span.detail', detail),
    h('span.aside', !gating && 'advisory · ', `from the ${evidence}`));
  return section('floor', 'Floor', isDamaged(run) ? 'What the damaged record claims.' : 'Whether the run was as controlled as it claims. Advisory rows don\'t decide the exit code.', h('ul.card.floor', floor.rows.map(row)));
}

function costSection({ ended, credential }) {
  if (!ended) return section('cost', 'Cost and tokens', null, h('p.card.empty', 'The vendor reported no totals.'));
  const kinds = ['input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens', 'output_tokens', 'thinking_tokens'];
  const row = (name, usage, cost) => h('tr', h('th', { scope: 'row' }, name),
    kinds.map(kind => h('td.number', known(usage?.[kind], count))), h('td.number', known(cost, dollars)));
  return section('cost', 'Cost and tokens', credential === 'none' ? 'The vendor\'s figures. This run had no credential, and a scripted model is free.' : 'The vendor\'s figures.',
    scrolling('Cost and tokens', table(['Model', 'Input#', 'Cache read#', 'Cache write#', 'Output#', 'Thinking#', 'Cost#'], [
      Object.entries(ended.model_usage ?? {}).map(([model, usage]) => row(h('code', model), usage, usage.cost_usd)),
      row('Whole run', ended.usage, ended.total_cost_usd),
    ])));
}

function launchSection(run, { result }) {
  const { started, hermetic } = run, names = list => list?.map(item => item.name ?? item).join(', ');
  return section('launch', 'Launch', null, h('div.card.padded', facts([
    ['Record', h('code', run.dir)],
    result?.attempts > 1 && ['Attempts', [`${result.attempts}, of which this is the last. Cost of all: `, known(result.cost_usd, dollars)]],
    ['Resumed from', started?.resumed_from],
    ['Controls', hermetic && `hermetic ${hermetic.mode}, decisions ${hermetic.decisions}, ${run.sandboxed ? 'in a sandbox' : 'no sandbox'}`],
    ['Credential', run.credential],
    ['Offered tools', names(started?.offered_tools)],
    ['MCP servers', names(started?.mcp_servers)],
    ['Plugins', names(started?.plugins)],
    ['Ambient inputs', names(hermetic?.ambient_inputs)],
    ['Inputs digest', started?.inputs_digest && h('code', started.inputs_digest)],
    ['Instructions', run.instructions?.text && folded(run.instructions, run, 'plan.json')],
    ['Not shown', run.opaque && [`${plural(run.opaque, 'line')} of the vendor's with no neutral form, `, whereIn(run, 'transcript.jsonl')]],
    ['Vendor\'s stderr', run.stderr?.text && quote('pre', run.stderr, run, 'stderr.log')],
  ])));
}

class RunPage {
  constructor(listing) {
    const run = { ...JSON.parse(document.getElementById(`run-${listing.number}`).textContent), key: listing.key };
    const vendor = [run.adapter, run.started?.harness_version].filter(Boolean).join(' ');
    const check = run.check_log && checkSection(run, listing.result);
    this.listing = listing;
    this.title = `${headlineOf(listing).title} · ${listing.key}`;
    this.timeline = new Timeline(run);
    this.element = h('article',
      h('div.crumbs', hasOverview && [h('a', { href: '#' }, report.batch ? 'Batch' : 'All runs'), h('span.aside', '/')], h('code', listing.key),
        h('span.about', [vendor, run.started?.model].filter(Boolean).join(' · '))),
      verdictBanner(run, listing),
      run.dir && run.condition !== 'missing' ? [
        runTiles(run, listing), exchange(run), check, this.timeline.element, changesSection(run), floorSection(run), costSection(run), launchSection(run, listing),
      ] : check);
  }
}

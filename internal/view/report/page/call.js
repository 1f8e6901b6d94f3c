// One row of a timeline.

const isDenied = ({ call }) => call?.decision?.kind === 'deny';
const isFailed = entry => Boolean(entry.call?.result?.failed) && !isDenied(entry);
const findingsOf = call => (call?.findings ?? []).filter(finding => finding.verdict !== 'ALLOW');
const ranUndecided = ({ call }) => Boolean(call?.result && !call.result.failed && !call.decision);
const isFlagged = entry => entry.kind === 'warning' || findingsOf(entry.call).length > 0 || ranUndecided(entry);

function decisionBadge(entry) {
  const { decision, result } = entry.call;
  if (decision) return badge({ allow: 'good', deny: 'bad' }[decision.kind] ?? 'info', decision.kind);
  return badge(ranUndecided(entry) ? 'bad' : 'warn', result ? 'undecided' : 'pending');
}

const RULES = new Map([
  ['frame.operations', 'not admitted'],
  ['frame.paths', 'outside the workspace'],
  ['protected.paths', 'a protected path'],
]);

const DECIDERS = new Map([
  ['frame', 'the frame'],
  ['policy', 'the policy'],
  ['embedder', 'the embedder'],
  ['person', 'a person'],
  ['deadline', 'the deadline, as nobody answered in time'],
  ['observe', 'observe mode, which allows every call'],
  ['adapter', 'metaharness itself'],
]);

const SEAMS = new Map([['hook', 'at the hook'], ['control_request', 'at the permission request']]);

function decisionStory({ decision, result }) {
  if (!decision && !result) return 'The record ends before any decision.';
  if (!decision) return result.failed ? 'None. The vendor reports that the call failed, as when its own checks reject one before the hook.' : 'None, and yet the call has a result.';
  const verb = { allow: 'Allowed', deny: 'Denied', replace: 'Replaced' }[decision.kind] ?? decision.kind;
  return [
    `${verb} by ${DECIDERS.get(decision.decider) ?? decision.decider}`,
    decision.by && [' (', h('code', decision.by), ')'],
    SEAMS.has(decision.seam) && ` ${SEAMS.get(decision.seam)}`,
    decision.latency_ms > 0 && `, after ${duration(decision.latency_ms)}`, '.',
  ];
}

function findingView(finding, decision) {
  const stops = finding.verdict === 'BLOCK' || finding.verdict === 'REQUIRE_APPROVAL';
  const passed = decision?.kind === 'allow' && (finding.verdict === 'BLOCK' || ['frame', 'observe'].includes(decision.decider));
  return h('div.finding',
    h('p', badge(finding.verdict === 'BLOCK' ? 'bad' : finding.verdict === 'ALLOW' ? 'quiet' : 'warn', finding.verdict), ' ', h('code', finding.code),
      stops && (finding.observed || passed) && h('span.aside', ' not enforced')),
    h('p', finding.message),
    finding.part && h('pre', finding.part),
    finding.safer && h('p.aside', finding.safer));
}

function callBody(entry, run) {
  const { call } = entry, { decision, result } = call;
  const text = (selector, excerpt, line) => quote(selector, excerpt, run, 'events.jsonl', line);
  const fields = (list, line) => list.map(field => h('div.field', h('span.name', field.name), text('pre', field.value, line)));
  const repeatsReason = result && result.content.text === decision?.reason?.text;
  return h('div.body', facts([
    ['Decision', [h('p', decisionStory(call)), decision?.reason && text('p.prose.aside', decision.reason, decision.line)]],
    call.approval_id && ['Approval', h('code', call.approval_id)],
    call.findings && ['Findings', call.findings.map(finding => findingView(finding, decision))],
    call.input.length > 0 && [decision?.replacement ? 'Asked for' : 'Input', fields(call.input, entry.line)],
    decision?.replacement && ['Ran with', fields(decision.replacement, decision.line)],
    !repeatsReason && [isFailed(entry) ? 'Error' : 'Result', result ? text('pre', result.content, result.line) : unknown('none was recorded')],
    ['Call', h('span.aside', call.tool, ' ', h('code', call.id), ' · ', h('a', { href: link({ run: run.key, at: `line-${entry.line}` }) }, 'link to this call'))],
  ]));
}

function callRow(entry, run, open) {
  const { call } = entry, { decision, result } = call;
  const codes = [...new Set(findingsOf(call).map(finding => finding.code))];
  const why = decision?.by && !codes.some(code => decision.by.includes(code)) && (RULES.get(decision.by) ?? decision.by);
  const summary = h('summary',
    decisionBadge(entry),
    h('span.operation', call.operation),
    h('code.gist', call.gist.replaceAll('\n', ' ⏎ ')),
    h('span.marks',
      codes.map(code => badge('warn', code)),
      isFailed(entry) && badge('quiet', result.exit_code == null ? 'failed' : `exit ${result.exit_code}`),
      decision && h('span.decider', decision.decider, why && `: ${why}`)),
    h('time', entry.at_ms != null && clock(entry.at_ms)));
  return disclosure(isDenied(entry) ? 'details.call.denied' : 'details.call', summary, () => callBody(entry, run), open);
}

function clock(ms) {
  const tenths = Math.floor(ms / 100);
  return `${Math.floor(tenths / 600)}:${(tenths % 600 / 10).toFixed(1).padStart(4, '0')}`;
}

// Words always stand behind a label of ours, so that a model's can't pass for the page's.
function wordsRow(entry, run) {
  const speaker = { text: entry.depth ? 'subagent' : 'agent', injection: 'message' }[entry.kind] ?? entry.kind;
  const label = entry.kind === 'injection' ? `from the ${entry.label}` : entry.label;
  return h(`div.words.${entry.kind}`,
    entry.kind === 'warning' ? badge('warn', speaker) : h('span.speaker', speaker),
    h('div', label && h('span.label', label), folded(entry.words, run, 'events.jsonl', entry.line)));
}

// folded shows the start of a long text, and the rest on request.
function folded(excerpt, run, file, line) {
  const whole = () => quote('p.prose', excerpt, run, file, line);
  const start = excerpt.text.slice(0, 700).split('\n', 8).join('\n');
  if (excerpt.text.length - start.length < 200) return whole();
  const holder = h('div', { tabindex: -1 }, h('p.prose', start.trimEnd(), '…'),
    h('button.link', { type: 'button', onclick: () => fill(holder, whole()).focus({ preventScroll: true }) }, 'Show the rest'));
  return holder;
}

function entryRow(entry, run, open) {
  const row = h(entry.depth ? 'li.nested' : 'li', { id: `line-${entry.line}`, tabindex: -1 },
    entry.call ? callRow(entry, run, open) : entry.kind === 'turn' ? h('h3.turn', entry.label) : wordsRow(entry, run));
  if (entry.depth) row.style.setProperty('--depth', Math.min(entry.depth, 6));
  return row;
}

// One row of a timeline.

const isDenied = ({ call }) => call?.decision?.kind === 'deny';
const isFailed = entry => Boolean(entry.call?.result?.failed) && !isDenied(entry);
const findingsOf = call => (call?.findings ?? []).filter(finding => finding.verdict !== 'ALLOW');
const ranUndecided = ({ call }) => Boolean(call?.result && !call.result.failed && !call.decision);
const isUnfinished = entry => Boolean(entry.call) && !entry.call.result && !isDenied(entry);
const isFlagged = entry =>
  entry.kind === 'warning' || findingsOf(entry.call).length > 0 || ranUndecided(entry) || isUnfinished(entry);

// A mark is the tone and the words of a badge. A row draws them, and the search reads them.
function decisionMark(entry) {
  const { decision, result } = entry.call;
  if (decision) return [{ allow: 'good', deny: 'bad' }[decision.kind] ?? 'info', decision.kind];
  return [ranUndecided(entry) ? 'bad' : 'warn', result ? 'undecided' : 'pending'];
}

function outcomeMarks(entry) {
  const codes = new Set(findingsOf(entry.call).map(finding => finding.code));
  const exit = entry.call.result?.exit_code;
  return [
    ...[...codes].map(code => ['warn', code]),
    isFailed(entry) && ['quiet', exit == null ? 'failed' : `exit ${exit}`],
    isUnfinished(entry) && ['warn', 'unfinished'],
  ].filter(Boolean);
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
  const verb = { allow: 'Allowed', deny: 'Denied', replace: 'Replaced', ask: 'Left to the vendor’s prompt' }[decision.kind] ?? decision.kind;
  return [
    `${verb} by ${DECIDERS.get(decision.decider) ?? decision.decider}`,
    decision.by && ` (${decision.by})`,
    SEAMS.has(decision.seam) && ` ${SEAMS.get(decision.seam)}`,
    decision.latency_ms > 0 && `, after ${duration(decision.latency_ms)}`, '.',
  ].filter(Boolean).join('');
}

// deciderWords name the rule, unless a finding's badge does.
function deciderWords(call) {
  const { decider, by } = call.decision;
  const named = !by || findingsOf(call).some(finding => by.includes(finding.code));
  return named ? decider : `${decider}: ${RULES.get(by) ?? by}`;
}

function isUnenforced(finding, decision) {
  const stops = finding.verdict === 'BLOCK' || finding.verdict === 'REQUIRE_APPROVAL';
  const overruled = finding.verdict === 'BLOCK' || ['frame', 'observe'].includes(decision?.decider);
  return stops && Boolean(finding.observed || decision?.kind === 'allow' && overruled);
}

function findingView(finding, decision) {
  return h('div.finding',
    h('p', badge(finding.verdict === 'BLOCK' ? 'bad' : finding.verdict === 'ALLOW' ? 'quiet' : 'warn', finding.verdict), ' ', h('code', finding.code),
      isUnenforced(finding, decision) && h('span.aside', ' not enforced')),
    h('p', finding.message),
    finding.part && h('pre', finding.part),
    finding.safer && h('p.aside', finding.safer));
}

const whyNoResult = entry => entry.call.decision && isUnfinished(entry)
  ? 'The record ends before this call did, so it may have done any part of its work.' : 'none was recorded';

const logOf = run => run.log ?? 'events.jsonl';

function callBody(entry, run) {
  const { call } = entry, { decision, result } = call;
  const text = (selector, excerpt, line) => quote(selector, excerpt, whereIn(run, logOf(run), line));
  const fields = (list, line) =>
    list.map(field => h('div.field', h('span.name', field.name), text('pre', field.value, line)));
  const outcome = () => {
    if (!result) return unknown(whyNoResult(entry));
    // An error is at the end of an output, unless that was cut.
    if (isFailed(entry) && !result.content.whole) return ending(result.content);
    return text('pre', result.content, result.line);
  };
  const repeatsReason = result && result.content.text === decision?.reason?.text;
  const here = h('a', within(run, `line-${entry.line}`), 'link to this call');
  return h('div.body', facts([
    ['Decision', [
      h('p', decisionStory(call)), decision?.reason && text('p.prose.aside', decision.reason, decision.line),
    ]],
    call.approval_id && ['Approval', h('code', call.approval_id)],
    call.findings && ['Findings', call.findings.map(finding => findingView(finding, decision))],
    call.input.length > 0 && [decision?.replacement ? 'Asked for' : 'Input', fields(call.input, entry.line)],
    decision?.replacement && ['Ran with', fields(decision.replacement, decision.line)],
    !repeatsReason && [isFailed(entry) ? 'Error' : 'Result', outcome()],
    ['Call', h('span.aside', call.tool, ' ', h('code', call.id), ' · ', here)],
  ]));
}

const gistOf = call => call.gist.replaceAll('\n', ' ⏎ ');

function callRow(entry, run, open) {
  const { call } = entry;
  const summary = h('summary',
    badge(...decisionMark(entry)),
    h('span.operation', call.operation),
    h('code.gist', gistOf(call)),
    h('span.marks',
      outcomeMarks(entry).map(mark => badge(...mark)), call.decision && h('span.decider', deciderWords(call))),
    h('time', entry.at_ms != null && clock(entry.at_ms)));
  const selector = isDenied(entry) ? 'details.call.denied' : 'details.call';
  return disclosure(selector, summary, () => callBody(entry, run), open);
}

function clock(ms) {
  const tenths = Math.floor(ms / 100);
  return `${Math.floor(tenths / 600)}:${(tenths % 600 / 10).toFixed(1).padStart(4, '0')}`;
}

const speakerOf = ({ kind, depth }) => ({ text: depth ? 'subagent' : 'agent', injection: 'message' })[kind] ?? kind;
const labelOf = ({ kind, label }) => kind === 'injection' ? `from the ${label}` : label;

// Words always stand behind a label of ours, so that a model's can't pass for the page's.
function wordsRow(entry, run) {
  return h(`div.words.${entry.kind}`,
    entry.kind === 'warning' ? badge('warn', speakerOf(entry)) : h('span.speaker', speakerOf(entry)),
    h('div', labelOf(entry) && h('span.label', labelOf(entry)),
      quote('p.prose', entry.words, whereIn(run, logOf(run), entry.line))));
}

// shownBy lists what a row shows when it is open, but for the headings that every row has.
function shownBy(entry) {
  const { call } = entry;
  if (!call) return [speakerOf(entry), labelOf(entry), entry.words?.text];
  const { decision, result } = call;
  return [
    decisionMark(entry)[1], outcomeMarks(entry).map(([, words]) => words), isFailed(entry) && 'failed error',
    call.operation, gistOf(call), entry.at_ms != null && clock(entry.at_ms), call.tool, call.id, call.approval_id,
    decisionStory(call), decision && deciderWords(call), decision?.reason?.text,
    [...call.input, ...decision?.replacement ?? []].map(field => [field.name, field.value.text]),
    (call.findings ?? []).map(finding => [
      finding.verdict, finding.code, finding.message, finding.part, finding.safer,
      isUnenforced(finding, decision) && 'not enforced',
    ]),
    result ? result.content.text : whyNoResult(entry),
  ];
}

function entryRow(entry, run, open) {
  const row = h(entry.depth ? 'li.nested' : 'li', { id: `${run.side}line-${entry.line}`, tabindex: -1 },
    entry.call ? callRow(entry, run, open) : entry.kind === 'turn' ? h('h3.turn', entry.label) : wordsRow(entry, run));
  if (entry.depth) row.style.setProperty('--depth', Math.min(entry.depth, 6));
  return row;
}

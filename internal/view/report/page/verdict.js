// What became of a run, in words.

// Each state of a batch's run has a sign as well as a colour. `said` tells of some runs in it.
const STATES = new Map([
  ['passed', { tone: 'good', sign: '✓', title: 'Passed' }],
  ['failed', { tone: 'bad', sign: '✕', title: 'Failed' }],
  ['ungraded', { tone: 'info', sign: '○', title: 'Ungraded', said: runs => `${runs} had no check.` }],
  ['api_failed', { tone: 'warn', sign: 'A', title: 'API failed', said: runs => `The model's API failed in ${runs}.` }],
  ['floor_broken',
    { tone: 'alarm', sign: 'F', title: 'Floor broken', said: runs => `The floor did not hold in ${runs}.` }],
  ['error', { tone: 'warn', sign: 'E', title: 'Error', said: runs => `${runs} ended in an error.` }],
  ['running', { tone: 'info', sign: '▸', title: 'Running', said: runs => `${runs} had not ended.` }],
  ['waiting', { tone: 'quiet', sign: '…', title: 'Waiting', said: runs => `${runs} had not begun.` }],
  ['interrupted', { tone: 'warn', sign: 'I', title: 'Interrupted', said: runs => `${runs} got interrupted.` }],
  ['not_run', { tone: 'quiet', sign: '–', title: 'Not run', said: runs => `${runs} did not take place.` }],
  ['unsupported', { tone: 'quiet', sign: 'U', title: 'Unsupported', said: runs => `${runs} could not be supported.` }],
]);

const ENDINGS = new Map([['budget', 'Stopped at a limit'], ['killed', 'Killed'], ['steer-halt', 'Halted'], ['error', 'Ended in an error']]);

// By grade and exit code: where the two agree, the check is what decided.
const GRADED = new Map([
  ['passed 0', { tone: 'good', title: 'Passed', why: 'The controls held, the agent finished, and the check passed.' }],
  ['failed 5', { tone: 'bad', title: 'Failed', why: 'The controls held and the agent finished, but the check failed.' }],
  ['error 3', { tone: 'warn', title: 'Check at fault', why: 'The check could not judge the work.' }],
]);

// verdictOf puts a record's condition first, since what a damaged one says is only a claim.
function verdictOf({ condition, exit_code: exit, reason, grade }) {
  if (condition === 'missing') return { tone: 'warn', title: 'Record missing', why: 'The batch lists this run, and its record is gone.' };
  if (condition === 'changed') return { tone: 'bad', title: 'Record changed', why: 'It no longer matches its manifest, so nothing below is evidence.' };
  if (condition === 'cut_off') return { tone: 'warn', title: 'Cut off', why: 'The run was stopped before it finished its record, or it is still going.' };
  if (GRADED.has(`${grade} ${exit}`)) return GRADED.get(`${grade} ${exit}`);
  switch (exit) {
    case 0: return { tone: 'good', title: 'Completed', why: 'The controls held and the agent finished.' };
    case 1: return { tone: 'bad', title: 'Floor broken', why: 'A required isolation check failed.' };
    case 2: return { tone: 'bad', title: 'Refused or failed', why: 'The run was refused, or metaharness itself failed.' };
    case 4: return { tone: 'warn', title: ENDINGS.get(reason) ?? 'Unfinished', why: 'The agent did not finish.' };
    case 5: return { tone: 'warn', title: 'Condition failed', why: 'The agent finished, but a condition that was set for the run did not hold.' };
    default: return { tone: 'warn', title: 'Outcome unknown', why: 'The vendor left no result, or a control could not be judged.' };
  }
}

const isWhole = ({ condition }) => condition === 'whole' || condition === 'unstarted';

// The record of a run that has not ended is cut off as a matter of course.
const isDamaged = listing =>
  !isWhole(listing) && !(listing.condition === 'cut_off' && ['running', 'interrupted'].includes(listing.state));

const SEE_SETUP_LOG = /; see .*setup\.log/;
const blamesSetup = ({ closed }) => closed?.exit_code === 2 && SEE_SETUP_LOG.test(closed.detail);
const SETUP_FAILED = { tone: 'bad', title: 'Setup failed', why: 'No agent was started.' };

// headlineOf lets a batch's word on the task lead, unless the record is in doubt.
function headlineOf(listing, run) {
  const { result } = listing;
  const own = isWhole(listing) && blamesSetup(run) ? SETUP_FAILED : verdictOf(listing);
  if (!result) return own;
  const state = STATES.get(listing.state);
  if (isDamaged(listing)) return { ...own, why: `${own.why} The batch counts it as: ${state.title.toLowerCase()}.` };
  if (listing.state === 'running') return { ...state, why: 'It had not ended when this page was made.' };
  const repeatsGrade = own.title === state.title && listing.grade;
  const why = [
    result.detail ? sentence(withoutLogPath(result.detail, run)) : result.check_exit_code === 0 && 'The check passed.',
    listing.unfinished && `It passed although the agent was ended by ${result.cause ?? 'a limit'}.`,
    run.regrade ? 'The work was checked again after the run, and that grade counts.'
      : listing.exit_code != null && !listing.unfinished && !repeatsGrade && own.why,
  ];
  return { ...state, why: why.filter(Boolean).join(' ') };
}

// Whoever was sent the page lacks the setup's log, and finds its text below.
const withoutLogPath = (detail, run) => run.setup_log ? detail.replace(SEE_SETUP_LOG, '') : detail;

function verdictBanner(run, listing) {
  const { tone, title, why } = headlineOf(listing, run), closed = run.regrade ? null : run.closed;
  const faults = (closed?.floor?.rows ?? [])
    .filter(row => row.gating && row.verdict !== 'ok' && row.verdict === closed.floor.verdict)
    .filter(row => !closed.detail?.includes(row.detail)).map(row => `${row.row}: ${row.detail}`);
  const details = [closed?.detail, !closed?.detail?.includes(closed.grade?.detail) && closed?.grade?.detail];
  const notes = [...listing.state === 'running' ? [] : run.problems, ...details, ...faults]
    .filter(Boolean).map(note => withoutLogPath(note, run))
    .filter(note => !why.toLowerCase().includes(note.toLowerCase()));
  const whose = !isWhole(run) ? 'it claims ' : listing.result ? 'run ' : '';
  return h(`div.verdict.${tone}`,
    h('h1', { tabindex: -1 }, title, ' ', closed && h('span.exit', `${whose}exit ${closed.exit_code}`)),
    h('p', why), notes.length > 0 && h('ul', notes.map(note => h('li', note))),
    rerunNote(run),
    listing.flagged && h('p.doubt', badge('warn', 'flagged'), ' ',
      h('a', within(run, 'grade'), 'Look at the flags'), ' before you trust this grade.'));
}

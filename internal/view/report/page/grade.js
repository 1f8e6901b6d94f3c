// A run's grade, and what its task's own commands printed.

// In a batch the result has the grade that counts, which may be a later one than the record's.
const gradeOf = (run, listing) => listing.result ?? run.closed?.grade ?? {};

const pairRow = (name, value) => [h('span', name), h('span', value)];

function artifactList({ dir, count: total, listed }) {
  const rest = total - listed.length;
  return [
    inBatches(listed, 20, file => h('p', h('code', file.name), ' ', h('span.aside', size(file.size)))),
    h('p.aside', rest > 0 && `And ${count(rest)} more. `, 'Kept in ', h('code', dir)),
  ];
}

function gradeSection(run, listing) {
  const grade = gradeOf(run, listing), scores = Object.entries(grade.scores ?? {});
  const tagLink = tag => h('a.badge.info', { href: link({ tag, at: 'tasks' }) }, tag);
  const datum = ({ name, value }) => pairRow(name, quote('p.prose', value, 'in the batch\'s results.jsonl'));
  const rows = [
    grade.score != null && ['Score', h('strong', score(grade.score))],
    scores.length > 0 && ['Scores', h('div.pairs', scores.map(([name, value]) => pairRow(name, score(value))))],
    grade.flags?.length > 0 && ['Flags', grade.flags.map(flag => h('p', badge('warn', flag.code), ' ', flag.detail))],
    run.artifacts && ['Artifacts', artifactList(run.artifacts)],
    run.regrade && ['Checked again in', h('code', run.regrade)],
    grade.tags?.length > 0 && ['Tags', h('div.chips', grade.tags.map(tagLink))],
    run.metadata?.length > 0 && ['Metadata', h('div.pairs', run.metadata.map(datum))],
  ].filter(Boolean);
  return rows.length > 0 && section(`${run.side}grade`, 'Grade', null, h('div.card.padded', facts(rows)));
}

function outputView(log) {
  if (log.problem) return h('p.cut', 'Its output can\'t be shown: ', h('code', log.path), ` ${log.problem}.`);
  if (!log.tail) return h('p', unknown('It printed nothing.'));
  return ending({ text: log.tail, whole: log.whole }, ['in ', h('code', log.path)]);
}

// A setup is the cause of a failure when neither an agent nor a check came after it.
const setupFailed = (run, listing) =>
  Boolean(run.setup_log) && !run.started && !run.solution_log && !run.check_log && listing.state !== 'running';

function setupSection(run, listing) {
  const summary = h('summary.heading', h('span.aside', 'Its output'));
  return run.setup_log && section(`${run.side}setup`, 'Setup', null, h('div.card',
    disclosure('details.output', summary, () => outputView(run.setup_log), setupFailed(run, listing))));
}

const solutionSection = ({ solution_log: log, side }) =>
  log && section(`${side}solution`, 'Solution', 'It ran in the agent\'s place.', h('div.card.padded', outputView(log)));

function checkSection(run, listing) {
  const exit = gradeOf(run, listing).check_exit_code, log = run.check_log;
  if (!log && exit == null && !listing.grade) return null;
  return section(`${run.side}check`, 'Check', exit != null && `exit ${exit}`,
    h('div.card.padded', log ? outputView(log) : h('p.cut', 'No output of the check was kept.')));
}

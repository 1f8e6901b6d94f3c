// A taped run's requests to the model, and where a rerun parted from its tape.

const PURPOSES = new Map([['summary', 'summing up'], ['aside', 'on the side'], ['lookup', 'look-up']]);

function answerMarks({ answer, changed }) {
  return [
    !answer && badge('warn', 'no answer'),
    answer?.status >= 300 && badge('bad', `status ${answer.status}`),
    answer?.status < 300 && answer.error && badge('bad', 'failed'),
    answer?.cut && badge('warn', 'cut off'),
    answer?.played && badge('quiet', 'from the tape'),
    changed?.map(what => badge('info', `new ${what}`)),
  ];
}

function usageWords(usage) {
  if (tokensIn(usage) == null) return null;
  const cached = usage.cache_read_input_tokens ? ` (${count(usage.cache_read_input_tokens)} cached)` : '';
  return `${count(tokensIn(usage))} in${cached}, ${count(usage.output_tokens ?? 0)} out`;
}

function requestBody(request, run) {
  const { answer } = request, where = () => whereIn(run, 'tape.jsonl');
  const system = run.tape.systems[request.system], tools = run.tape.toolsets[request.tools];
  const inner = (title, body) => disclosure('details.inner', h('summary', title), body);
  const item = ({ kind, role, name, call_id: id, words }) => h('div.field',
    h('div.name', [kind === 'text' ? role : kind, name, id].filter(Boolean).join(' ')), quote('pre', words, where()));
  return h('div.body', facts([
    ['System', system.length > 0 && inner(size(sum(system, block => block.whole ?? bytesIn(block.text))),
      () => system.map(block => h('div.field', quote('pre', block, where()))))],
    ['Tools', tools.length > 0 && inner(plural(tools.length, 'tool'),
      () => tools.map(({ name, value }) => inner(h('code', name), () => quote('pre', value, where()))))],
    ['New', request.new.length ? request.new.map(item) : unknown('nothing: it repeats the last request')],
    ['Answer', answer?.items.length > 0 && answer.items.map(item)],
    ['Error', answer?.error && quote('pre', answer.error, where())],
    ['Usage', answer && usageWords(answer.usage)],
    ['Latency', answer && `${duration(answer.first_ms)} to the first byte, ${duration(answer.took_ms)} in all`],
    ['Request', h('span.aside', [
      request.model, request.path, plural(request.entries, 'message'), request.agent && `subagent ${request.agent}`,
      `at ${clock(request.at_ms)}`,
    ].filter(Boolean).join(' · '))],
  ]));
}

function requestRow(request, run) {
  const { answer } = request;
  const summary = h('summary',
    h('span.speaker', count(request.number)),
    h('span.operation', PURPOSES.get(request.purpose) ?? (request.agent ? 'subagent' : 'agent')),
    h('code.gist', gistOf(request)),
    h('span.marks', answerMarks(request), answer && h('span.decider', usageWords(answer.usage))),
    h('time', answer && duration(answer.took_ms)));
  return disclosure('details.call', summary, () => requestBody(request, run));
}

function requestsSection(run) {
  const { requests, limit } = run.tape;
  const cut = limit < report.longest_excerpt ? ` To keep the page small, each text is cut at ${size(limit)}.` : '';
  return section(`${run.side}requests`, 'Requests', `What the model was sent. Each shows what was new in it.${cut}`,
    requests.length ? h('div.card.requests', inBatches(requests, 100, request => requestRow(request, run)))
      : h('p.card.empty', 'No request reached the model.'));
}

function rerunNote(run) {
  const rerun = run.closed?.rerun;
  if (!rerun) return null;
  const played = `The tape of ${rerun.of} answered ${count(rerun.played)} of ${plural(rerun.played + rerun.live, 'request')}`;
  if (!rerun.first) return h('p', `${played}, and nothing diverged.`);
  return [h('p', `${played}.`), h('p.doubt', badge('warn', 'diverged'), ' ',
    h('a', within(run, `line-${rerun.first.seq}`), rerun.divergences > 1 ? `First of ${count(rerun.divergences)}` : 'Here'),
    ': ', rerun.first.detail)];
}

function divergencesSection(listings) {
  const diverged = listings.filter(listing => listing.divergence);
  const name = ({ key, result }) => result ? `${result.task}, ${runName({ result })}` : key;
  return diverged.length > 0 && section('divergences', 'Diverged', 'Where each rerun first parted from its tape.', table('Diverged', [
    ['Run', listing => h('a', { href: link({ run: listing.key, at: `line-${listing.divergence.seq}` }) }, name(listing))],
    ['What', listing => listing.divergence.kind],
    ['First divergence', listing => h('span.divergence', listing.divergence.detail)],
  ], diverged));
}

// The calls that wait, and what became of the last ones.

const ENDS = new Map([
  ['consumed', ['good', 'allowed']], ['declined', ['bad', 'denied']],
  ['expired', ['warn', 'expired']], ['cancelled', ['quiet', 'withdrawn']],
]);

// When the list moves, another call's button may come under the pointer. So for a moment none allows anything.
const STILL_MS = 600;

function holdStill(list) {
  list.dataset.moved = '';
  clearTimeout(list.settling);
  list.settling = setTimeout(() => delete list.dataset.moved, STILL_MS);
}

function answerForm(approval) {
  if (!may('approver')) return h('p.answer.aside', 'You are a viewer, so an approver must answer this.');
  const reason = h('input', { name: 'reason', maxlength: 2000, autocomplete: 'off', 'aria-label': 'Reason', placeholder: 'Reason for the model, if you deny' });
  async function answer(allow) {
    if (allow && element.closest('[data-moved]')) return;
    const taken = await trying(post(`approvals/${approval.id}`, { allow, reason: reason.value }));
    if (taken) notify('good', `${allow ? 'Allowed once' : 'Denied'} on ${approval.machine}.`);
  }
  const isOwn = approval.not_owner && approval.owner === headlines.me.name;
  const element = form('form.answer', () => answer(false), reason, h('button.danger', { type: 'submit' }, 'Deny'),
    isOwn ? h('p.aside', 'This is your machine, and its policy asks for someone else to allow it.')
      : approval.call && button('primary.allow', 'Allow once', () => answer(true)));
  return element;
}

function heldCall({ call, owner, ...approval }) {
  const texts = [call.tool, call.resource, call.dir, ...call.members.flatMap(({ name, value }) => [name, value])];
  return [
    unusualWarning(texts),
    members(call.members),
    call.findings.map(finding => findingView({ ...finding, part: finding.part && exact(finding.part), safer: '' })),
    h('div.where', facts([
      ['Who', [exact(`${call.user}@${call.host}`), call.principal && [', for ', exact(call.principal)]]],
      ['Folder', call.dir && h('code', exact(call.dir))],
      ['Through', [call.surface, ', as ', h('code', exact(call.resource)), approval.run && [' · ', sessionLink(approval, 'its session')]]],
      ['Owner', owner],
    ])),
  ];
}

function waitingCard(approval) {
  const { id, call, machine } = approval;
  const tooLong = () => [h('pre', approval.gist), h('p', h('a', { href: link({ approval: id }) }, 'This call is long. Read it whole to allow it.'))];
  return h('article.card.held', { 'data-id': id, 'aria-label': `A call on ${machine}` },
    h('header', h('h2', call ? exact(call.tool || call.resource) : 'A call', h('span.aside', ' on '), machine),
      h('span.abandoned', badge('warn', 'the machine has hung up')), countdown(approval.expires)),
    h('div.content', call ? heldCall(approval) : tooLong()),
    answerForm(approval));
}

function showWaiting(list, waiting) {
  if (reconcile(list, waiting, waitingCard, ({ id }) => id)) holdStill(list);
  waiting.forEach(({ abandoned }, i) => { list.children[i].classList.toggle('is-abandoned', abandoned); });
}

const endedRow = approval => h('li.row.ended',
  badge(...ENDS.get(approval.state)),
  h('div', h('code.gist', approval.gist), h('small', approval.machine, approval.person && ` · by ${approval.person}`,
    approval.reason && `: ${approval.reason}`, approval.run && [' · ', sessionLink(approval, 'session')])),
  when(approval.ended));

const nothingWaits = () => h('div.card', emptyState('No call waits for approval',
  h('p', 'A held call appears here at once when its machine is ', h('a', { href: link({ page: 'machines' }) }, 'enrolled'),
    ', enforces, and has this in its policy:'),
  h('pre', 'approvers: console')));

function approvalsPage() {
  const list = h('div.stack'), rest = h('div'), ended = h('ol.card.rows');
  const history = section('ended', 'Lately', '', ended);
  history.hidden = true;
  return {
    title: 'Approvals', topics: ['approvals'],
    element: h('div.narrow', heading('Approvals', 'An answer covers one exact call, once. The most urgent is first.'), list, rest, history),
    async refresh() {
      const { waiting, ended: last } = await get('approvals');
      showWaiting(list, waiting);
      const more = waiting.length === 100 && 'more';
      showOnly(rest, waiting.length ? more : 'none', key => key === 'none' ? nothingWaits() : h('p.empty', 'More may wait behind these.'));
      reconcile(ended, last, endedRow);
      history.hidden = last.length === 0;
    },
  };
}

function approvalPage() {
  const id = place.approval, list = h('div.stack'), ended = h('div');
  return {
    title: 'Approval', tab: 'approvals', topics: ['approvals'],
    element: h('div.narrow', heading('Approval', h('a', { href: link({}) }, 'All approvals')), list, ended),
    async refresh() {
      const approval = await get(`approvals/${encodeURIComponent(id)}`);
      showWaiting(list, approval.ended ? [] : [approval]);
      showOnly(ended, approval.ended, () => h('ol.card.rows', endedRow(approval)));
    },
  };
}

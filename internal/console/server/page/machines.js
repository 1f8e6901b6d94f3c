// The machines, and what the console has witnessed of their journals.

async function enrollLink(name, owner, again) {
  const made = await trying(post('machines', { name, owner, again }));
  const command = `metaharness console enroll ${again ? '--replace ' : ''}'${made?.url}'`;
  if (made) showLink(`Enroll ${name}`, 'Run this on the machine, as the user that its agents run as.', command, made.expires);
  return made;
}

async function saveStatement({ id, name }) {
  const statement = await trying(get(`machines/${id}/witness`));
  if (!statement) return;
  const address = URL.createObjectURL(new Blob([statement.note], { type: 'text/plain' }));
  h('a', { href: address, download: `${name}.witness` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

function modeBadges({ modes }) {
  const surfaces = enforced => modes.filter(mode => mode.enforced === enforced).map(mode => mode.surface).join(', ');
  if (!modes.length) return unknown('no call yet');
  return h('span.chips', surfaces(true) && badge('good', `enforcing: ${surfaces(true)}`), surfaces(false) && badge('warn', `observing: ${surfaces(false)}`));
}

function policyOf({ hello }) {
  if (!hello) return unknown('not pushed yet');
  const { files, digest, at_console: atConsole, problem } = hello.policy;
  if (problem) return [badge('bad', 'does not load'), h('small', problem)];
  const approvers = `approvals ${atConsole ? 'here' : 'on the machine'}`;
  if (!files.length) return ['the defaults', h('small', approvers)];
  const names = files.map(file => file.split('/').at(-1)).join(', ');
  return [h('span', { title: files.join(', ') }, names), h('small', digest.slice(0, 8), ' · ', approvers)];
}

function alarmView({ id, kind, detail, at, acknowledged_by: by }) {
  return h(`div.journal-alarm.${by ? 'quiet' : 'bad'}`,
    h('p', h('strong', `The journal was ${kind}. `), sentence(detail), ' ', h('span.aside', when(at), by && ` · acknowledged by ${by}`)),
    !by && may('admin') && button('plain', 'Acknowledge', () => confirming('Acknowledge this alarm?',
      'It stays on this page with your name, and so do the entries. From then on, verify holds the journal to its new history.',
      'Acknowledge', () => post(`alarms/${id}/acknowledge`))));
}

function machineActions(machine) {
  const { id, name, owner, withdrawn } = machine;
  const about = verb => ({ 'aria-label': `${verb}: ${name}` });
  return h('div.actions',
    machine.entries > 0 && button('link', 'Witness statement', () => saveStatement(machine), about('Witness statement')),
    may('admin') && button('link', 'Enroll again', () => enrollLink(name, owner, true), about('Enroll again')),
    may('admin') && !withdrawn && button('link.withdraw', 'Withdraw', () => confirming(`Withdraw ${name}?`,
      'From now on it can’t push or ask, and its waiting calls are denied. What it has pushed stays.',
      'Withdraw', () => post(`machines/${id}/withdraw`)), about('Withdraw')));
}

function machineRow(machine) {
  const cell = (name, ...content) => h('div', h('span.caption', name), content);
  return h(machine.withdrawn ? 'li.machine.withdrawn' : 'li.machine',
    h('div.cells',
      h('div', h('h2', machine.name, ' ', machine.withdrawn > 0 && badge('quiet', 'withdrawn')), h('small', `owned by ${machine.owner}`)),
      cell('Mode', modeBadges(machine)),
      cell('Policy', policyOf(machine)),
      cell('Journal', h('a', { href: link({ page: 'activity', machine: machine.id }) }, `${count(machine.entries)} ${machine.entries === 1 ? 'entry' : 'entries'}`)),
      cell('Last contact', when(machine.contact), machine.hello && h('small.version', { title: machine.hello.version }, machine.hello.version)),
      machineActions(machine)),
    machine.alarms.map(alarmView));
}

function enrollForm() {
  const name = h('input', { name: 'machine', required: true, maxlength: 64, autocomplete: 'off', autocapitalize: 'none', placeholder: 'build-1' });
  const owner = choice(same([headlines.me.name]), headlines.me.name, { name: 'owner' });
  trying(get('people')).then(team => team && append(owner, team.people
    .filter(person => !person.withdrawn && person.name !== headlines.me.name).map(person => h('option', person.name))));
  async function submit() {
    if (await enrollLink(name.value.trim(), owner.value, false)) name.value = '';
  }
  return form('form.adding', submit, labelled('Name', name), labelled('Owner', owner), h('button.primary', { type: 'submit' }, 'Enroll a machine'));
}

function machinesPage() {
  const list = h('ol.rows'), empty = h('div'), key = h('div');
  const isAlarmed = machine => machine.alarms.some(alarm => !alarm.acknowledged_by);
  return {
    title: 'Machines', topics: ['team', 'entries'],
    element: h('div', heading('Machines', 'A machine can push and ask. It can never approve, or read what is here.', may('admin') && enrollForm()),
      h('div.card', list, empty), key),
    async refresh() {
      const { machines, console_key: consoleKey } = await get('machines');
      reconcile(list, machines.toSorted((a, b) => isAlarmed(b) - isAlarmed(a)), machineRow);
      showOnly(empty, !machines.length, () => emptyState('No machine is enrolled',
        h('p', may('admin') ? 'Name one above, and you get the command to run on it.' : 'An admin can enroll one on this page.')));
      showOnly(key, machines.length > 0 && consoleKey, () =>
        h('p.footnote', 'The console’s key, for ', h('code', 'verify --witness FILE --witness-key'), ': ', h('code.secret', consoleKey)));
    },
  };
}

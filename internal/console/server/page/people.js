// The people, and who changed whose access.

async function invite(name, role) {
  const made = await trying(post('people', { name, role }));
  if (made) showLink(`Sign in ${name}`, 'Send this to them alone. Whoever opens it first is signed in under their name.', made.url, made.expires);
  return made;
}

async function ownLink() {
  const made = await trying(post('own-link'));
  if (made) showLink('Sign in on another device', 'Open this there.', made.url, made.expires);
}

function roleControl({ name, role, withdrawn }) {
  if (withdrawn) return badge('quiet', 'withdrawn');
  if (!may('admin')) return badge('info', role);
  async function change({ target }) {
    if (await trying(post(`people/${name}/role`, { role: target.value }))) notify('good', `${name} has the role ${target.value} now.`);
    else target.value = role;
  }
  return choice(same(ROLES), role, { 'aria-label': `Role of ${name}`, onchange: change });
}

function personRow(person) {
  const { name, joined, withdrawn } = person, isMe = name === headlines.me.name;
  const about = verb => ({ 'aria-label': `${verb}: ${name}` });
  return h(withdrawn ? 'li.row.person.withdrawn' : 'li.row.person',
    h('div', h('strong', name), isMe && h('span.aside', ' (you)'), h('small', joined ? ['joined ', when(joined)] : 'has not joined yet')),
    h('div', roleControl(person)),
    h('div.actions',
      isMe && button('link', 'Add a device', ownLink),
      may('admin') && !isMe && button('link', withdrawn ? 'Invite again' : 'New link', () => invite(name), about('New link')),
      may('admin') && !isMe && !withdrawn && button('link.withdraw', 'Withdraw', () => confirming(`Withdraw the access of ${name}?`,
        'They are signed out everywhere at once, and the links that they made stop working. Their machines stay enrolled.',
        'Withdraw', () => post(`people/${name}/withdraw`)), about('Withdraw'))));
}

function inviteForm() {
  const name = h('input', { name: 'person', required: true, maxlength: 64, autocomplete: 'off', autocapitalize: 'none', placeholder: 'name or email' });
  const role = choice(same(ROLES), 'approver', { name: 'role' });
  async function submit() {
    if (await invite(name.value.trim(), role.value)) name.value = '';
  }
  return form('form.adding', submit, labelled('Name', name), labelled('Role', role), h('button.primary', { type: 'submit' }, 'Invite'));
}

function peoplePage() {
  const list = h('ol.card.rows'), changes = h('ol.card.rows');
  return {
    title: 'People', topics: ['team'],
    element: h('div.narrow', heading('People', 'Viewers read. Approvers also answer calls. Admins also give and withdraw access.', may('admin') && inviteForm()),
      list, section('changes', 'Changes of access', 'The last 200', changes)),
    async refresh() {
      const team = await get('people');
      reconcile(list, team.people, personRow);
      reconcile(changes, team.changes, ({ at, who, what }) => h('li.row.change', h('p', h('strong', who), ' ', what), when(at)));
    },
  };
}

// Routing. The address after # names a page and its filters, so history and links just work.

const main = document.querySelector('main');
const topBar = document.querySelector('header.top');

// A page has a title, an element, the topics that it shows, and refresh, which fetches and draws them.
const PAGES = new Map([
  ['approvals', approvalsPage], ['activity', activityPage], ['rules', rulesPage], ['machines', machinesPage], ['people', peoplePage],
  ['session', sessionPage], ['approval', approvalPage],
]);
const TABS = [['approvals', 'Approvals', 'waiting'], ['activity', 'Activity'], ['rules', 'Would stop'], ['machines', 'Machines', 'alarms'], ['people', 'People']];

let page = null, isStranger = false, isFollowing = false;
const trouble = h('div'), offline = h('div');

// refresh runs one at a time for a page, so that an old reply never overwrites a newer one.
async function refresh(shown = page) {
  shown.isStale = true;
  if (shown.isRefreshing) return;
  shown.isRefreshing = true;
  while (shown.isStale && shown === page) {
    shown.isStale = false;
    const problem = await shown.refresh().catch(problem => problem);
    if (shown !== page) break;
    showOnly(trouble, problem?.status && problem.message, () => h('p.cut', { role: 'alert' }, problem.message));
    if (problem && !('status' in problem)) reportError(problem);
    shown.hasFailed = Boolean(problem);
    main.removeAttribute('aria-busy');
    await sleep(shown.topics.includes('entries') ? 400 : 50); // a busy team's pushes never end
  }
  shown.isRefreshing = false;
}

const brand = () => h('a.brand', { href: link({}) }, 'metaharness', h('span', ' console'));

function drawTop() {
  const { me, waiting } = headlines;
  document.title = `${waiting ? `(${waiting}) ` : ''}${page.title} · metaharness`;
  if (!topBar.querySelector('nav')) {
    fill(topBar, h('div', brand(),
      h('nav', { 'aria-label': 'Console' }, TABS.map(([key, name], i) =>
        h('a', { href: link({ page: key }), 'data-tab': key, 'aria-keyshortcuts': i + 1 }, name, h('span.badge.bad')))),
      h('div.me', h('span', me.name), button('link', 'Sign out', () => trying(post('sign-out'))))), offline);
  }
  for (const [key, , counted] of TABS) {
    const tab = topBar.querySelector(`[data-tab=${key}]`);
    tab.ariaCurrent = key === page.tab ? 'page' : null;
    fill(tab.lastChild, headlines[counted] > 0 && count(headlines[counted]));
  }
}

function showDoor(title, ...body) {
  page = null;
  document.title = `${title} · metaharness`;
  fill(topBar, h('div', brand()));
  fill(main, h('div.card.door', h('h1', { tabindex: -1 }, title), body));
  main.removeAttribute('aria-busy');
}

// Opening a link uses nothing up, since a chat tool may open it first.
function joinPage(token) {
  async function join() {
    const joined = await trying(post('join', { token }));
    if (!joined) return;
    localStorage.setItem(HALF, joined.half);
    history.replaceState(null, '', '/');
    if (isFollowing) return location.reload(); // someone else was signed in
    isStranger = false;
    start();
  }
  showDoor('Join this console', h('p', 'This link works once, and signs this browser in for 30 days.'), button('primary', 'Sign in', join));
  main.querySelector('button').focus();
}

const strangerPage = () => showDoor('You are not signed in',
  h('p', 'There are no passwords here. Ask an admin for a link, or add this device on the people page of one that is signed in.'),
  h('p.aside', 'On the server, this prints a link too:'), h('pre', 'metaharness console invite --data DIR NAME'));

// Anyone can write a link, so only a token's own characters get into the command.
const enrollPage = token => /^[A-Za-z0-9.]+$/.test(token)
  ? showDoor('This link is for a machine', h('p', 'Run this on it:'), h('pre.secret', `metaharness console enroll '${location.origin}/#enroll=${token}'`))
  : showDoor('This link is damaged', h('p', 'Ask an admin for a new one.'));

function route() {
  const asked = placeOf(location.hash);
  if (asked.join) return joinPage(asked.join);
  if (asked.enroll) return enrollPage(asked.enroll);
  if (isStranger) return strangerPage();
  if (!headlines) return;
  const isArriving = !page, name = asked.approval ? 'approval' : PAGES.has(asked.page) ? asked.page : 'approvals';
  settleAt(asked);
  page = { tab: name, ...PAGES.get(name)() };
  trouble.replaceChildren();
  main.replaceChildren(trouble, page.element);
  main.ariaBusy = 'true';
  drawTop();
  scrollTo(0, 0);
  if (!isArriving) focusOn(main.querySelector('h1'));
  refresh();
}

function changed(topics, isRoleNew) {
  if (isRoleNew) return route();
  if (!page) return;
  drawTop();
  if (page.hasFailed || page.topics.some(topic => topics.includes(topic))) refresh();
}

const reachable = is => showOnly(offline, !is, () => h('p.offline', { role: 'alert' }, 'The console can’t be reached, so this page may be out of date. Trying again…'));

addEventListener('hashchange', route);
addEventListener('keydown', event => {
  const isTyping = event.target.matches('input, select') || document.querySelector('dialog[open]');
  if (!page || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = event.key === '/' && main.querySelector('input[type=search]'), tab = TABS[Number(event.key) - 1];
  if (search || tab) event.preventDefault();
  if (search) search.focus();
  if (tab) location.hash = link({ page: tab[0] });
});
setInterval(tick, 500);

async function start() {
  route();
  isFollowing = true;
  if (attempt(() => localStorage.getItem(HALF))) await follow(changed, reachable);
  isFollowing = false;
  for (const box of document.querySelectorAll('dialog')) box.close();
  [headlines, isStranger] = [null, true];
  route();
}
start();

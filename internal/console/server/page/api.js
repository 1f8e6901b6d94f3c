// Speaking to the server, and hearing of its changes.

const HALF = 'half of the sign-in';

// The latest headlines: who is signed in, and what needs attention. They are null for a stranger.
let headlines = null;
let clockOffset = 0;
const serverNow = () => Date.now() + clockOffset;

const ROLES = ['viewer', 'approver', 'admin'];
const may = role => ROLES.indexOf(headlines?.me.role) >= ROLES.indexOf(role);

async function request(path, options) {
  const headers = { 'Metaharness-Half': attempt(() => localStorage.getItem(HALF)) ?? '' };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (response?.ok && reply) return reply;
  const problem = reply?.error ?? 'the console can’t be reached';
  throw Object.assign(new Error(sentence(problem)), { status: response?.status });
}

const given = settings => new URLSearchParams(Object.entries(settings).filter(([, value]) => value));
const get = (path, settings = {}, signal = null) => request(`${path}?${given(settings)}`, { signal });
const post = (path, body = {}) => request(path, { method: 'POST', body: JSON.stringify(body) });

const sleep = ms => new Promise(done => setTimeout(done, ms));

// The server has the same order.
const TOPICS = ['approvals', 'entries', 'team'];

// follow hands on each change, until the sign-in ends. A browser opens few connections to one host,
// so a hidden tab holds none open.
async function follow(changed, reachable) {
  let waiting = new AbortController();
  document.onvisibilitychange = () => waiting.abort();
  for (;;) {
    waiting = new AbortController();
    try {
      const before = headlines;
      headlines = await get('news', { seen: !document.hidden && before?.seen }, waiting.signal);
      clockOffset = headlines.now - Date.now();
      reachable(true);
      changed(TOPICS.filter((_, i) => before?.versions[i] !== headlines.versions[i]), before?.me.role !== headlines.me.role);
      await Promise.race([sleep(document.hidden ? 10_000 : 100), new Promise(done => { waiting.signal.onabort = done; })]);
    } catch (problem) {
      if (problem.status === 401) return;
      if (headlines) headlines.seen = ''; // so that the next request is answered at once
      if (waiting.signal.aborted) continue;
      reachable(false);
      await sleep(1000);
    }
  }
}

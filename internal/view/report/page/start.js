// Routing. The address after # names a page and a place in it, so history and links just work.

const report = JSON.parse(document.getElementById('report').textContent);
const hasOverview = Boolean(report.batch) || report.runs.length !== 1;
const main = document.querySelector('main');

// A page has a title and an element, and may have draw, which shows what the address asks for within it.
let page, pageName;
let lastOverview = link({});

function pageOf(keys) {
  const listings = keys.map(key => report.runs.find(listing => listing.key === key));
  if (listings.includes(undefined)) return noSuchRun(keys[listings.indexOf(undefined)]);
  if (listings.length === 2) return pairPage(...listings);
  if (listings.length || !hasOverview) return runPage(listings[0] ?? report.runs[0]);
  return report.batch ? batchPage(report.batch) : runsPage(report.runs);
}

function noSuchRun(key) {
  const title = 'No such run', back = h('a', { href: link({}) }, 'See what it has');
  const words = h('p', 'This report has no run ', h('code', key), '. ', back, '.');
  return { title, element: h('div.verdict.warn', h('h1', { tabindex: -1 }, title), words) };
}

function route() {
  const arriving = !page, returning = history.state === 'visited';
  if (page) rememberView();
  if (page && !place.run) lastOverview = link(place);
  settleAt(placeOf(location.hash));
  const keys = [place.run, place.beside].filter(Boolean);
  const turned = pageName !== JSON.stringify(keys);
  if (turned) {
    [page, pageName] = [pageOf(keys), JSON.stringify(keys)];
    document.title = plain(`${page.title} · metaharness`);
    main.replaceChildren(page.element);
  }
  page.draw?.();
  const resuming = returning || turned && !arriving && link(place) === lastOverview;
  if (resuming && restoreView()) return;
  const target = place.at && main.querySelector(`#${CSS.escape(place.at)}`);
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
  if (target || !arriving) focusOn(target || main.querySelector('h1'));
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', route);
addEventListener('pagehide', rememberView);
addEventListener('click', event => {
  const plainClick = !event.ctrlKey && !event.metaKey && !event.shiftKey;
  if (!plainClick || event.target.closest('a')?.hash !== location.hash) return;
  event.preventDefault(); // the browser would report no change
  history.replaceState(null, '');
  route();
});
addEventListener('keydown', event => {
  const search = main.querySelector('input[type=search]');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || !search || event.target.matches('input')) return;
  event.preventDefault();
  search.focus();
});
route();

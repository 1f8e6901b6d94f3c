// Routing. The address after # names a run and a place in it, so history and links just work.

const report = JSON.parse(document.getElementById('report').textContent);
const hasOverview = Boolean(report.batch) || report.runs.length !== 1;
const main = document.querySelector('main');

let overview; // kept while a run is shown, with where the reader was
let runPage;

function leaveOverview() {
  if (overview?.element.isConnected) Object.assign(overview, { scroll: scrollY, focus: document.activeElement });
}

function showOverview() {
  overview ??= overviewPage();
  document.title = plain(`${overview.title} · metaharness`);
  main.replaceChildren(overview.element);
  overview.focus?.focus({ preventScroll: true });
  scrollTo(0, overview.scroll ?? 0);
}

function showRun(listing, place, arriving) {
  if (runPage?.listing !== listing) runPage = new RunPage(listing);
  document.title = plain(`${runPage.title} · metaharness`);
  runPage.timeline.go(place);
  if (!runPage.element.isConnected) main.replaceChildren(runPage.element);
  const target = place.at && runPage.element.querySelector(`#${CSS.escape(place.at)}`);
  if (target) target.scrollIntoView();
  else scrollTo(0, 0);
  if (target || !arriving) (target || main.querySelector('h1')).focus({ preventScroll: true });
}

function route(arriving) {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const listing = place.run ? report.runs.find(each => each.key === place.run) : !hasOverview && report.runs[0];
  leaveOverview();
  if (listing) showRun(listing, place, arriving);
  else if (place.run) fill(main, h('div.verdict.warn', h('h1', 'No such run'), h('p', 'This report has no run ', h('code', place.run), '. ', h('a', { href: '#' }, 'See what it has'), '.')));
  else showOverview();
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', () => route(false));
addEventListener('click', event => {
  if (event.target.closest('a')?.getAttribute('href') === location.hash) route(false); // the browser reports no change
});
addEventListener('keydown', event => {
  const search = main.querySelector('input[type=search]');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
route(true);

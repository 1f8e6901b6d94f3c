// The reader's view. What is worth sharing is in the address after #: the run, the filters, the page. The rest is
// remembered for that address: what was unfolded, how far it was scrolled, and where the focus was.

let place = {};

// link makes the only kind of address that the page has: a place in itself. A bare # would scroll to the top.
function link(place) {
  const settings = new URLSearchParams(Object.entries(place).filter(([, value]) => value));
  return `#${String(settings).replaceAll('%2F', '/') || 'all'}`;
}

// within gives the attributes of a link to a part of a run that is shown. It keeps the rest of the view.
const within = (run, at) => ({ href: link({ ...place, at: run.side + at }), 'data-at': run.side + at });

const placeOf = address => Object.fromEntries(new URLSearchParams(address.slice(1)));

// amend changes the address, and adds no step to the history.
function amend(settings) {
  const amended = { ...place, ...settings };
  settleAt(amended, link(amended));
}

// settleAt marks this step of the history, so that a return to it can be told from a link to the same address.
function settleAt(newPlace, address) {
  place = newPlace;
  attempt(() => history.replaceState('visited', '', address)); // a browser may limit how often
  for (const anchor of main.querySelectorAll('a[data-at]')) {
    anchor.setAttribute('href', link({ ...place, at: anchor.dataset.at }));
  }
}

const keepers = new WeakMap();

// keep makes an element's state part of the view.
function keep(element, get, set) {
  keepers.set(element, { get, set });
  element.dataset.kept = '';
  return element;
}

// The same address draws the same elements, so their positions name them.
const pathTo = element =>
  element === main ? [] : [...pathTo(element.parentElement), [...element.parentElement.children].indexOf(element)];
const elementAt = path => path.reduce((parent, index) => parent?.children[index], main);

// A sandboxed frame has no storage. The view then lasts until a reload.
const STORE = `metaharness ${location.pathname}`, MOST_VIEWS = 50;
const views = new Map(attempt(() => JSON.parse(sessionStorage.getItem(STORE))));

function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

function rememberView() {
  const focused = main.contains(document.activeElement) && pathTo(document.activeElement);
  const kept = [...main.querySelectorAll('[data-kept]')]
    .map(element => [pathTo(element), element.className, keepers.get(element).get()]);
  views.delete(link(place));
  views.set(link(place), { scroll: scrollY, focused, kept });
  attempt(() => sessionStorage.setItem(STORE, JSON.stringify([...views].slice(-MOST_VIEWS))));
}

// restoreView reports whether there was one for this address.
function restoreView() {
  const view = views.get(link(place));
  if (!view) return false;
  // Unfolding makes room to scroll in, and an outer element comes first. So it takes a second pass.
  for (const [path, kind, state] of [...view.kept, ...view.kept]) {
    const element = elementAt(path);
    if (element?.className === kind) keepers.get(element)?.set(state); // the file may have been written anew
  }
  const focused = view.focused && elementAt(view.focused);
  if (focused) focusOn(focused);
  scrollTo(0, view.scroll);
  return true;
}

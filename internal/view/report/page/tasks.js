// A batch task by task: the grid of its runs, and the tasks on which its variants disagree.

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

function runCell(listing) {
  const { task, variant, repeat, score: points } = listing.result, { tone, sign, title } = STATES.get(listing.state);
  const label = [
    `${task}, ${variant}, run ${repeat}: ${title}`,
    report.batch.layout.scores && points != null && `score ${score(points)}`,
    listing.flagged && 'flagged', isDamaged(listing) && verdictOf(listing).title,
  ].filter(Boolean).join(', ');
  const classes = [tone, isDamaged(listing) && 'damaged', listing.flagged && 'flagged'].filter(Boolean).join('.');
  return h(`a.cell.${classes}`, { href: link({ run: listing.key }), title: label, 'aria-label': label }, sign);
}

// A space keeps a name that ends in # from being taken for a column of numbers.
const variantColumns = cell => report.batch.variants.map(({ variant }) => [`${variant} `, row => cell(row, variant)]);

function runCells(runs, variant) {
  const own = runs.filter(({ result }) => result.variant === variant);
  return h('span.cells', own.sort((a, b) => a.result.repeat - b.result.repeat).map(runCell));
}

function gridLegend(listings) {
  const item = (selector, sign, title) => h('span', h(`span.cell.${selector}`, sign), title);
  const states = [...STATES].filter(([state]) => report.batch.total.states[state]);
  return h('p.legend', states.map(([, { tone, sign, title }]) => item(tone, sign, title)),
    report.batch.total.flagged > 0 && item('quiet.flagged', '', 'Flagged'),
    listings.some(isDamaged) && item('quiet.damaged', '', 'Record not whole'));
}

// taskMatches wants each word in the task's name, or as a whole word in what its squares say.
function taskMatches({ task, runs }, words) {
  const said = () => wordsOf(runs.map(run => `${STATES.get(run.state).title} ${run.flagged ? 'flagged' : ''}`).join(' '));
  return words.every(word => plain(task).toLowerCase().includes(word) || said().includes(word));
}

// taskGrid keeps its filter, its tag and its search in the address.
function taskGrid({ variants, disagreements, tags, layout, total }, listings) {
  const tasks = [...groupBy(listings, listing => listing.result.task)].map(([task, runs]) => ({ task, runs }));
  const disputed = new Set(disagreements.map(({ task }) => task));
  const filters = new Map([
    ['', ['All', () => true]],
    ['unpassed', ['Not all passed', ({ runs }) => runs.some(listing => listing.state !== 'passed')]],
    total.flagged > 0 && ['flagged', ['Flagged', ({ runs }) => runs.some(listing => listing.flagged)]],
    variants.length > 1 && ['differ', ['Variants differ', ({ task }) => disputed.has(task)]],
  ].filter(Boolean));
  const change = settings => {
    amend({ ...settings, at: 'tasks' });
    draw();
  };
  const choices = [...filters].map(([key, [name, admits]]) => [key, name, tasks.filter(admits).length]);
  const buttons = segments(choices, show => change({ show }));
  const search = searchBox('Find a task', () => change({ find: search.value }));
  const tagNames = ['', ...new Set(tags.map(({ tag }) => tag))];
  const tagChooser = h('select', { 'aria-label': 'Tag', onchange: () => change({ tag: tagNames[tagChooser.selectedIndex] }) },
    tagNames.map(tag => h('option', plain(tag || 'Any tag'))));
  const grid = h('div');

  function draw() {
    const show = filters.has(place.show) ? place.show : '', tag = tagNames.includes(place.tag) ? place.tag : '';
    const [, admits] = filters.get(show), words = wordsOf(place.find ?? '');
    const tagged = ({ runs }) => !tag || runs.some(({ result }) => result.tags?.includes(tag));
    const shown = tasks.filter(row => admits(row) && tagged(row) && taskMatches(row, words));
    buttons.press(show);
    tagChooser.selectedIndex = tagNames.indexOf(tag);
    if (search.value !== (place.find ?? '')) search.value = place.find ?? '';
    const columns = [['Task', row => row.task], ...variantColumns((row, variant) => runCells(row.runs, variant))];
    fill(grid, shown.length ? table('Tasks by variant', columns, shown) : h('p.card.empty', 'No task matches.'));
  }
  return {
    draw,
    element: section('tasks', 'Tasks', 'Each square opens a run.',
      h('div.tools', buttons.element, layout.tags && tagChooser, search), grid, gridLegend(listings)),
  };
}

// tellingPair is a run of the variant that did best on a task and one of that which did worst, as unlike as they come.
function tellingPair({ task, variants }) {
  const ranked = variants.toSorted((a, b) => b.passed * a.judged - a.passed * b.judged || b.score - a.score);
  const better = (a, b) => (b.state === 'passed') - (a.state === 'passed') || b.result.score - a.result.score;
  const runsOf = ({ variant }) =>
    runsOfTask(task).filter(run => run.result.variant === variant && isJudged(run)).sort(better);
  const pair = [runsOf(ranked[0])[0], runsOf(ranked.at(-1)).at(-1)];
  const [run, beside] = variants.indexOf(ranked[0]) < variants.indexOf(ranked.at(-1)) ? pair : pair.reverse();
  return { run: run.key, beside: beside.key };
}

function disagreementsSection({ disagreements, variants, layout }) {
  if (variants.length < 2) return null;
  const title = 'Where variants disagree';
  if (!disagreements.length) {
    return section('disagreements', title, null, h('p.card.empty', 'On no task that two of them had judged.'));
  }
  function standingCell(row, variant) {
    const standing = row.variants.find(each => each.variant === variant);
    if (!standing) return unknown('none judged');
    const { passed, judged } = standing, tone = passed === judged ? 'good' : passed ? 'warn' : 'bad';
    return noted([badge(tone, `${count(passed)} of ${count(judged)}`), layout.scores && ` score ${score(standing.score)}`],
      leftOut(standing.left_out));
  }
  const about = `Runs that passed, on ${plural(disagreements.length, 'task')}. Each opens two runs side by side.`;
  return section('disagreements', title, about, table(title,
    [['Task', row => h('a', { href: link(tellingPair(row)) }, row.task)], ...variantColumns(standingCell)], disagreements));
}

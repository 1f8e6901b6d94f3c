// Two runs of a task, side by side.

const runsOfTask = task => report.runs.filter(listing => listing.result && listing.result.task === task);
const isJudged = ({ state }) => state === 'passed' || state === 'failed';

// counterpartOf picks the run that is most worth setting beside this one: one that ended otherwise, under another variant.
function counterpartOf(listing) {
  const { result } = listing;
  const wishes = [
    other => isJudged(other),
    other => other.state !== listing.state,
    other => other.result.score !== result.score,
    other => other.result.variant !== result.variant,
  ];
  const others = result ? runsOfTask(result.task).filter(other => other !== listing) : [];
  return wishes.reduce((left, wish) => left.some(wish) ? left.filter(wish) : left, others)[0];
}

const runName = ({ result, key }) => result ? `${result.variant}, run ${result.repeat}` : key;

// runChooser swaps one side for another run of the task.
function runChooser(setting, listing) {
  const runs = listing.result ? runsOfTask(listing.result.task) : [listing];
  const option = each => h('option', { selected: each === listing },
    plain(`${runName(each)}: ${(STATES.get(each.state) ?? verdictOf(each)).title}`));
  function onchange({ target }) {
    const { run, beside } = place;
    location.hash = link({ run, beside, [setting]: runs[target.selectedIndex].key, at: `choose-${setting}` });
  }
  const label = setting === 'run' ? 'First run' : 'Second run';
  return h('div.chooser', h('select', { id: `choose-${setting}`, 'aria-label': label, onchange }, runs.map(option)),
    h('a', { href: link({ run: listing.key }) }, 'Open'));
}

function pairPage(...listings) {
  const [first, second] = [runParts(listings[0]), runParts(listings[1], 'b-')];
  const side = (piece, i) => h('div.side', piece && [h('p.whose', runName(listings[i])), piece]);
  const row = name => {
    const pieces = [first.pieces[name], second.pieces[name]];
    return pieces.some(Boolean) && h('div.sides', pieces.map(side));
  };
  const samePrompt = first.prompt !== undefined && first.prompt === second.prompt;
  const names = Object.keys(first.pieces).filter(name => !(samePrompt && name === 'prompt'));
  const title = [...new Set(listings.map(({ result, key }) => result?.task ?? key))].join(' and ');
  return {
    title: `${title} · side by side`,
    draw() {
      first.draw();
      second.draw();
    },
    element: h('article.pair', crumbs('Side by side'), h('h1', { tabindex: -1 }, title),
      samePrompt && first.pieces.prompt,
      h('div.sides.choice', runChooser('run', listings[0]), runChooser('beside', listings[1])),
      names.map(row)),
  };
}

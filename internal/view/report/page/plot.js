// Pass rate against cost. Widths are percentages, so the text keeps its size on any screen.

const PLOT_HEIGHT = 260;

const seriesOf = index => `series-${index % 6}`;
const intervalWords = rate => `${percent(rate.low)} to ${percent(rate.high)}`;

// ticksTo steps by 1, 2 or 5 times a power of ten, from zero to past the greatest value.
function ticksTo(greatest) {
  const reach = greatest * 1.05 || 0.01, power = 10 ** Math.floor(Math.log10(reach / 4));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(step => reach / step <= 4);
  const decimals = step >= 1 ? 0 : Math.max(2, -Math.floor(Math.log10(step) + 1e-9));
  return Array.from({ length: Math.ceil(reach / step) + 1 }, (_, i) => ({ value: i * step, label: `$${(i * step).toFixed(decimals)}` }));
}

// spreadLabels moves a label down until it is clear of its neighbours'.
function spreadLabels(points) {
  const placed = [];
  for (const point of points.toSorted((a, b) => a.y - b.y)) {
    point.labelY = point.y;
    while (placed.some(other => Math.abs(other.x - point.x) < 30 && Math.abs(other.labelY - point.labelY) < 15)) point.labelY += 5;
    placed.push(point);
  }
}

const LONGEST_LABEL = 24;

// partlyPriced qualifies a mean cost.
const partlyPriced = ({ priced, carried_out: runs }) =>
  priced > 0 && priced < runs && `from ${count(priced)} of ${plural(runs, 'run')}`;

// plotKey has the names that are too long for the plot, and what qualifies a point.
function plotKey(rated, numbered) {
  const line = variant => {
    const notes = [leftOut(variant.left_out), partlyPriced(variant) && `cost ${partlyPriced(variant)}`].filter(Boolean);
    return (numbered || notes.length > 0) && h('li',
      h(`strong.${seriesOf(variant.index)}`, numbered && `${variant.index + 1}: `, variant.variant),
      notes.length > 0 && ` (${notes.join('; ')})`);
  };
  return h('ul.key', rated.map(line));
}

function plot(variants) {
  const rated = variants.map((variant, index) => ({ ...variant, index })).filter(variant => variant.pass_rate);
  if (!rated.length) return h('p.card.empty', 'No run was judged, so there is no pass rate.');
  // A variant with no cost has no place on the axis, and gets a lane beside it.
  const unpriced = rated.filter(variant => variant.mean_cost_usd == null);
  const width = !unpriced.length ? 100 : unpriced.length < rated.length ? 70 : 0, lane = width && width + 8;
  const ticks = ticksTo(Math.max(...rated.map(variant => variant.mean_cost_usd ?? 0)));
  const xOf = cost => cost / ticks.at(-1).value * width, yOf = share => (1 - share) * PLOT_HEIGHT;
  const points = rated.map(variant => ({
    variant, y: yOf(variant.pass_rate.rate),
    x: variant.mean_cost_usd != null ? xOf(variant.mean_cost_usd) : lane + (100 - lane) * (unpriced.indexOf(variant) + 1) / (unpriced.length + 1),
  }));
  spreadLabels(points);
  const numbered = rated.some(({ variant }) => variant.length > LONGEST_LABEL);
  function mark({ variant, x, y, labelY }) {
    const { variant: name, index, pass_rate: rate, mean_cost_usd: cost } = variant;
    const about = [
      `${name}: ${percent(rate.rate)} (${intervalWords(rate)})`, leftOut(rate.left_out),
      cost == null ? 'cost not reported' : `${dollars(cost)} a run`, partlyPriced(variant),
    ];
    return svg(`g.point.${seriesOf(index)}${partlyPriced(variant) ? '.hollow' : ''}`,
      svg('title', plain(about.filter(Boolean).join(', '))),
      svg('line.interval', { x1: `${x}%`, x2: `${x}%`, y1: yOf(rate.low), y2: yOf(rate.high) }),
      svg('circle', { cx: `${x}%`, cy: y, r: 6 }),
      svg('text', { x: `${x}%`, y: labelY + 4, dx: x > 65 ? -12 : 12, 'text-anchor': x > 65 ? 'end' : 'start' },
        numbered ? index + 1 : plain(name)));
  }
  const below = (x, dy, words) => svg('text.axis', { x: `${x}%`, y: PLOT_HEIGHT + dy, 'text-anchor': 'middle' }, words);
  return h('div.card', h('div.plot', svg('svg', { height: PLOT_HEIGHT, role: 'img', 'aria-label': 'Pass rate against cost. The table of variants has the same figures.' },
    unpriced.length > 0 && [svg('rect.lane', { x: `${lane}%`, width: `${100 - lane}%`, height: PLOT_HEIGHT }), below((lane + 100) / 2, 20, 'cost not'), below((lane + 100) / 2, 35, 'reported')],
    [0, 0.25, 0.5, 0.75, 1].map(share => [
      svg('line.rule', { x2: '100%', y1: yOf(share), y2: yOf(share) }),
      svg('text.axis', { x: -10, y: yOf(share) + 4, 'text-anchor': 'end' }, percent(share)),
    ]),
    width > 0 && [ticks.map(tick => below(xOf(tick.value), 20, tick.label)), below(width / 2, 40, 'mean cost of a run')],
    points.map(mark))), plotKey(rated, numbered));
}

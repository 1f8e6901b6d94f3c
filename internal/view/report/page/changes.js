// The diff.

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

const lineCounts = (added, removed) => h('span.counts', h('span.plus', `+${count(added)}`), ' ', h('span.minus', `−${count(removed)}`));

function diffLines(hunks) {
  let before = 0, after = 0;
  return hunks.split('\n').filter(Boolean).map(line => {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(line), text = line.slice(1);
    if (start) [before, after] = [Number(start[1]), Number(start[2])];
    switch (line[0]) {
      case '+': return { kind: 'plus', sign: '+', after: after++, text };
      case '-': return { kind: 'minus', sign: '−', before: before++, text };
      case ' ': return { kind: '', before: before++, after: after++, text };
      default: return { kind: 'hunk', text: line };
    }
  });
}

// markEdits finds what differs within each line of a block that was replaced line for line.
function markEdits(lines) {
  for (let i = 0; i < lines.length; i++) {
    const runOf = (kind, from) => { let n = 0; while (lines[from + n]?.kind === kind) n++; return n; };
    const removed = runOf('minus', i);
    if (removed === runOf('plus', i + removed)) {
      for (let n = 0; n < removed; n++) markPair(lines[i + n], lines[i + removed + n]);
    }
    i += removed;
  }
  return lines;
}

function markPair(...pair) {
  const [a, b] = pair.map(line => Array.from(line.text)), most = Math.min(a.length, b.length);
  let head = 0, tail = 0;
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  if (head + tail < most / 2) return; // they are different lines, not one that was edited
  [a, b].forEach((characters, i) => {
    const part = (from, to) => characters.slice(from, to).join(''), end = characters.length - tail;
    pair[i].text = [part(0, head), end > head && h('mark', part(head, end)), part(end)];
  });
}

const diffRow = line => h(`div.line.${line.kind}`, h('span.gutter', line.before), h('span.gutter', line.after), h('span.sign', line.sign), h('span.code', line.text));

const MODES = new Map([['100644', 'plain'], ['100755', 'executable'], ['120000', 'symbolic link'], ['160000', 'submodule']]);

function modeNote({ old_mode: before, new_mode: after }) {
  const name = mode => MODES.get(mode) ?? mode;
  if (before && after) return `${name(before)} → ${name(after)}`;
  return (before ?? after ?? '100644') !== '100644' && name(before ?? after);
}

function changeView(change, run, open) {
  const heading = [
    badge({ added: 'good', deleted: 'bad' }[change.status] ?? 'info', change.status), h('code.path', change.path),
    h('span.aside', [modeNote(change), change.binary && 'binary', change.size != null && size(change.size)].filter(Boolean).join(', ')),
    change.added + change.removed > 0 && lineCounts(change.added, change.removed),
  ];
  if (!change.hunks && !change.cut) return h('div.file', h('div.heading', heading));
  return disclosure('details.file', h('summary.heading', heading), () => [
    inBatches(markEdits(diffLines(change.hunks)), 1000, diffRow, h('div.diff')),
    change.cut && h('p.cut', `Cut at ${size(bytesIn(change.hunks))}. The whole is `, whereIn(run, 'changes.patch', change.line), '.'),
  ], open);
}

function changesSection(run) {
  const { changes } = run, id = `${run.side}changes`;
  if (!changes) return section(id, 'Changes', null, h('p.card.empty', 'The record has no patch. A run that works in place, or is cut off, leaves none.'));
  if (!changes.length) return section(id, 'Changes', null, h('p.card.empty', 'No file was changed.'));
  let room = 600; // lines that are laid out before anyone asks
  const view = change => {
    const lines = change.hunks.split('\n').length, open = change.status !== 'deleted' && lines <= Math.min(room, 300);
    if (open) room -= lines;
    return changeView(change, run, open);
  };
  return section(id, 'Changes', [plural(changes.length, 'file'), ' ', lineCounts(sum(changes, c => c.added), sum(changes, c => c.removed))],
    h('div.card', inBatches(changes, 200, view)));
}

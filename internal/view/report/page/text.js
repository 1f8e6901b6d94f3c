// Long texts. One shows a part at first, and says how much more there is.

const whereIn = (run, file, line) => [line ? `at line ${line} of ` : 'in ', h('code', `${run.dir}/${file}`)];

// quote shows an excerpt from its start. When it is cut, it says where the whole is.
function quote(selector, { text, whole }, where) {
  const [lines, characters] = selector === 'pre' ? [20, 2000] : [8, 700];
  const start = text.slice(0, characters).split('\n', lines).join('\n').replace(/[\ud800-\udbff]$/, '');
  return [
    folded(selector, text, start, (part, button) => [h(selector, part.trimEnd(), '…'), button('more')]),
    whole && h('p.cut', `Cut at ${size(bytesIn(text))} of ${size(whole)}. The whole is `, where, '.'),
  ];
}

// ending shows a command's output from its end, where its summary or its error is.
function ending({ text, whole }, where) {
  const end = text.slice(-2000).split('\n').slice(-20).join('\n').replace(/^[\udc00-\udfff]/, '');
  return [
    whole && h('p.cut', `The last ${size(bytesIn(text))} of ${size(whole)}. The whole is `, where, '.'),
    folded('pre', text, end, (part, button) => [button('earlier'), h('pre', part)]),
  ];
}

function folded(selector, text, part, layOut) {
  if (text.length - part.length < 200) return h(selector, text || unknown('empty'));
  const lines = text.split('\n').length - part.split('\n').length;
  let open = false;
  const unfold = () => {
    open = true;
    return fill(holder, h(selector, text));
  };
  const button = which => h('button.link', { type: 'button', onclick: () => focusOn(unfold()) },
    lines > 1 ? `Show ${count(lines)} ${which} lines` : 'Show all of it');
  const holder = h('div.folded', layOut(part, button));
  return keep(holder, () => open, was => was && unfold());
}

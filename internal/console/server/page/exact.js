// Showing a call so that nothing in it can hide, or pass for something else.

// All but printable ASCII, tabs and newlines. A list of known look-alikes would miss the next one.
const UNUSUAL = /([^\x20-\x7e\t\n]+)/u;
const INVISIBLE = /[\p{C}\p{Z}\p{M}\p{Default_Ignorable_Code_Point}\u2800]/u;
const SCRIPTS = ['Cyrillic', 'Greek', 'Latin', 'Armenian', 'Cherokee', 'Hebrew', 'Arabic', 'Han']
  .map(name => [name, new RegExp(`\\p{Script=${name}}`, 'u')]);

// Past this many, a text has its unusual characters as escapes, since an element for each would stall the page.
const MOST_MARKS = 2000;

const kindOf = character =>
  INVISIBLE.test(character) ? 'invisible' : SCRIPTS.find(([, pattern]) => pattern.test(character))?.[0] ?? 'not ASCII';

function markUnusual(run) {
  const characters = [...run];
  return characters.map(character => INVISIBLE.test(character)
    ? h('span.unseen', spell(character))
    // In a long run the reader sees another script. A short one is hiding in a word.
    : h('mark.unusual', { title: spell(character), 'data-code': characters.length <= 3 && spell(character) }, character));
}

const unusualIn = text => text.match(new RegExp(UNUSUAL, 'gu'))?.join('') ?? '';

function exact(text) {
  const escaped = run => Array.from(run, character => `‹${spell(character)}›`).join('');
  if (unusualIn(text).length > MOST_MARKS) return text.replace(new RegExp(UNUSUAL, 'gu'), escaped);
  return text.split(UNUSUAL).map((part, i) => i % 2 ? markUnusual(part) : part);
}

function unusualWarning(texts) {
  const found = [...new Set(unusualIn(texts.join('')))];
  const named = found.slice(0, 8).map(character => `${spell(character)} (${kindOf(character)})`).join(', ');
  return found.length > 0 && h('p.cut.caution', h('strong', 'This call has hidden or look-alike characters, which are marked: '),
    named, found.length > 8 && ` and ${count(found.length - 8)} more`, '.');
}

// members shows every part of a call whole. Nothing scrolls or folds, so the buttons come after its last line.
const members = list => list.map(({ name, value }) =>
  h('div.field', h('span.name', exact(name)), h('pre.exact', value === '' ? unknown('empty') : exact(value))));

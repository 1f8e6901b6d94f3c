// One session, on the report's timeline.

function sessionPage() {
  const { machine, run, before } = place, holder = h('div');
  let drawn, timeline;

  function draw(session) {
    const { latest, earlier } = session;
    if (!latest) return h('div.card', emptyState('Nothing of this session has been pushed yet', h('p', 'It appears here once its machine pushes its journal.')));
    const said = (title, excerpt) => excerpt && h('div.card.said', h('h2', title), quote('p.prose', excerpt, 'in the record'));
    const source = session.from_record ? 'Drawn from the run’s record.'
      : ['Drawn from the journal, which has calls and no words.', latest.surface === 'run' && [' ', h('code', 'console push --records'), ' adds those.']];
    const step = (name, at) => h('a', { href: link({ page: 'session', machine, run, before: at }) }, name);
    timeline = new Timeline({ ...session, side: '' }, session.longest_excerpt);
    return [
      h('p', `${latest.who} on ${latest.machine}, through ${latest.surface}. Last entry: `, when(latest.at), '. ', h('span.aside', source)),
      session.problems.map(problem => h('p.cut', sentence(problem))),
      h('div.exchange', said('Prompt', session.prompt), said('Answer', session.answer)),
      (earlier || before) && h('nav.steps', { 'aria-label': 'Parts' }, earlier ? step('Earlier in this long session', earlier) : h('span'), before && step('Its end', '')),
      timeline.element,
    ];
  }

  return {
    title: 'Session', tab: 'activity', topics: ['entries'],
    element: h('div', heading('Session', h('code', run)), holder),
    async refresh() {
      const session = await get('session', { machine, run, before });
      const isNew = JSON.stringify(session) !== drawn, isUpdate = drawn !== undefined;
      if (!isNew || !holder.isConnected) return;
      if (isUpdate) rememberView();
      drawn = JSON.stringify(session);
      fill(holder, draw(session));
      timeline?.draw();
      if (isUpdate) restoreView();
      else if (place.at) document.getElementById(place.at)?.scrollIntoView();
    },
  };
}

// Reads one case a line, and prints what xstate makes of each of its moves. See compare.py.
import { readFileSync } from 'node:fs';
import * as xs from 'xstate';

const many = (value) => (value === undefined ? [] : [].concat(value));
const mapValues = (object, f) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, f(v, k)]));
const slot = (value) => (value === undefined ? value : { '@expr': JSON.stringify(value) });

// The random machines use whole templates only.
function render(value, scope) {
  if (Array.isArray(value)) return value.map((item) => render(item, scope));
  if (value && typeof value === 'object') return mapValues(value, (item) => render(item, scope));
  if (typeof value !== 'string' || !value.startsWith('{{')) return value;
  const step = (found, key) => (found && typeof found === 'object' ? found[key] : undefined);
  return value.slice(2, -2).trim().split('.').reduce(step, scope);
}

function lower(workflow, named) {
  const guard = (given) => given && (given.startsWith('{{') ? slot(given) : { type: given });
  const action = (given) =>
    given.assign ? { type: '@xstate.assign', context: slot(given.assign) } : { type: '@xstate.emit', event: slot(given.emit) };
  const transitions = (listed, more) => listed && many(listed).map((given) => {
    const patches = [given, ...many(given.actions)].filter((each) => each.assign).map((each) => each.assign);
    return {
      target: given.target, reenter: given.reenter, guard: guard(given.guard), ...more,
      context: patches.length ? slot(Object.assign({}, ...patches)) : undefined,
      actions: many(given.actions).filter((each) => !each.assign).map(action),
    };
  });
  const state = (given, path) => {
    const id = given.onDone && `@state.${path}`;
    const on = mapValues(given.on ?? {}, (listed) => transitions(listed));
    if (id) on['xstate.done.state'] = transitions(given.onDone, { matches: { stateId: id } });
    const { invoke } = given;
    return {
      id, on, type: given.type, initial: given.initial, output: slot(given.output),
      always: transitions(given.always),
      after: given.after && mapValues(given.after, (listed) => transitions(listed)),
      entry: given.entry?.map(action), exit: given.exit?.map(action),
      choice: given.choice?.map((b) => ({ when: guard(b.guard), target: b.target, context: slot(b.assign) })),
      invoke: invoke && { src: invoke.src, input: slot(invoke.input), onDone: transitions(invoke.onDone), onError: transitions(invoke.onError) },
      states: given.states && mapValues(given.states, (child, key) => state(child, `${path}.${key}`)),
    };
  };
  const { id, initial, context, states } = workflow;
  return xs.createMachineFromConfig(
    { '@exprLang': 'path', id, initial, context: slot(context), states: mapValues(states, state) },
    {
      actors: { job: xs.createAsyncLogic({ run: async () => {} }) },
      guards: { named: () => named },
      evaluators: { path: ({ source, scope }) => render(JSON.parse(source), scope) },
    },
  );
}

function* walk({ workflow, input, named, moves }) {
  const machine = lower(workflow, named);
  const inputs = {};
  const label = (timer) => `${timer.event.stateId} ${timer.event.delay}`;
  let now;
  const running = () => Object.keys(now.children).filter((id) => now.children[id]).sort();
  const timers = () => Object.values(now.timers).sort((a, b) => (label(a) < label(b) ? -1 : 1));
  const arrive = ([next, effects]) => {
    now = next;
    if (now.status === 'error') throw new Error('a failure that nothing handles');
    for (const effect of effects) if (effect.type === '@xstate.spawn') inputs[effect.id] = effect.input;
    return {
      state: now.value, context: now.context, done: now.status === 'done', output: [now.output],
      running: Object.fromEntries(running().map((id) => [id, [inputs[id]]])), timers: timers().map(label),
      emits: effects.filter((effect) => effect.kind === 'emit').map((effect) => effect.event),
    };
  };
  const send = (event) => arrive(xs.transition(machine, now, event));
  yield arrive(xs.initialTransition(machine, input));
  for (const { kind, n, data, event } of moves) {
    if (now.status === 'done') return;
    if (kind === 'timer' && timers().length) {
      const timer = timers()[n % timers().length];
      now.timers = Object.fromEntries(Object.entries(now.timers).filter(([id]) => id !== timer.id));
      yield send(timer.event);
    } else if ((kind === 'done' || kind === 'error') && running().length) {
      const actorId = running()[n % running().length];
      const { sessionId } = now.children[actorId];
      yield send({ type: `xstate.${kind}.actor`, actorId, sessionId, [kind === 'done' ? 'output' : 'error']: data });
    } else {
      yield now.can(event) ? send(event) : 'refused';
    }
  }
}

for (const line of readFileSync(0, 'utf8').split('\n').filter(Boolean)) {
  const steps = [];
  try {
    for (const step of walk(JSON.parse(line))) steps.push(JSON.stringify(step));
  } catch {
    steps.push('"threw"');
  }
  console.log(`[${steps}]`);
}

// The visitor: keys, pointer and the guided walk. Nothing is drawn while nothing moves.
const SPEED = 1.3, TURN_SPEED = 1.9, OPEN_SECONDS = 0.6, PAUSE_SECONDS = 1.2, STRIDE = 0.04;
const KEYS = {
  KeyW: [1, 0, 0], ArrowUp: [1, 0, 0], KeyS: [-1, 0, 0], ArrowDown: [-1, 0, 0],
  KeyA: [0, 1, 0], KeyD: [0, -1, 0], ArrowLeft: [0, 0, 1], ArrowRight: [0, 0, -1],
};
const element = (id) => document.getElementById(id);
const view = element("view"), held = new Set();
const walker = { place: room.legs[0][0], heading: 0, pitch: -0.2 };
const spoken = (name) => name.replaceAll("_", " ");
const say = (text) => { element("status").textContent = text; };
const eye = () => [...walker.place, room.person.eye];
const gaze = () => turned([Math.cos(walker.pitch), 0, Math.sin(walker.pitch)], 2, walker.heading);
let painter, prims, tour = [], last = null;

// The visitor is a circle, pushed out of whatever it meets, and never leaves the floor.
function stride(step) {
  const obstacles = prims.filter(inTheWay), count = Math.ceil(Math.hypot(...step) / STRIDE);
  for (let n = 0; n < count; n++) {
    let place = add(walker.place, step, 1 / count);
    for (const prim of [...obstacles, ...obstacles]) {
      const away = add(place, nearest(prim, place), -1), gap = Math.hypot(...away);
      if (gap > 1e-6 && gap < room.person.radius) place = add(place, away, room.person.radius / gap - 1);
    }
    const squeezed = (at) => obstacles.some((prim) =>
      Math.hypot(...add(at, nearest(prim, at), -1)) < room.person.radius - 0.02);
    if (!squeezed(place) || squeezed(walker.place)) {
      walker.place = place.map((n, i) => clamp(n, 0, room.size[i]));
    }
  }
}

function lookAt(target, share) {
  const [x, y, z] = add(target, eye(), -1), turn = Math.atan2(y, x) - walker.heading;
  walker.heading += Math.atan2(Math.sin(turn), Math.cos(turn)) * share;
  walker.pitch += (clamp(Math.atan2(z, Math.hypot(x, y)), -0.7, 0.5) - walker.pitch) * share;
}

function middleOf(name) {
  const centres = prims.filter((prim) => prim.link.body.name === name).map((prim) => prim.centre);
  return scaled(centres.reduce((sum, centre) => add(sum, centre)), 1 / centres.length);
}

function setOpen(everything) {
  for (const link of links) link.goal = +(everything || room.doors.includes(link.body.name));
  element("open").setAttribute("aria-pressed", everything);
  element("open").textContent = everything ? "Shut everything" : "Open everything";
}

function startTour() {
  setOpen(false);
  walker.place = room.legs[0][0];
  tour = room.legs.flatMap((leg, index) => [
    ...leg.slice(1).map((place) => ({ place, stop: room.route[index + 1] })),
    { pause: PAUSE_SECONDS, stop: room.route[index + 1] },
  ]);
}

function follow(seconds) {
  const [next] = tour, share = 1 - Math.exp(-4 * seconds);
  say(`${next.place ? "To" : "At"} the ${spoken(next.stop)}`);
  if (!next.place) {
    lookAt(middleOf(next.stop), share);
    if ((next.pause -= seconds) <= 0) tour.shift();
    return;
  }
  const way = add(next.place, walker.place, -1), left = Math.hypot(...way);
  if (left > 0.1) lookAt([...add(walker.place, way, 2 / left), 1.1], share);
  if (left <= SPEED * seconds) walker.place = tour.shift().place;
  else walker.place = add(walker.place, way, SPEED * seconds / left);
}

function frame(now) {
  const seconds = clamp((now - last) / 1000, 0.001, 0.25);
  const moving = links.filter((link) => link.joint && link.open !== link.goal);
  for (const link of moving) {
    link.open = clamp(link.goal, link.open - seconds / OPEN_SECONDS, link.open + seconds / OPEN_SECONDS);
  }
  if (moving.length) painter.load((prims = posed()));
  // Shadows are dear, so they wait until all has come to rest.
  if (moving.length && moving.every((link) => link.open === link.goal)) painter.castShadows();
  if (held.size) {
    const [ahead, left, turn] = [...held].reduce((sum, key) => add(sum, KEYS[key]), [0, 0, 0]);
    walker.heading += turn * TURN_SPEED * seconds;
    stride(scaled(turned([ahead, left, 0], 2, walker.heading), SPEED * seconds));
  } else if (tour.length) follow(seconds);
  const density = Math.min(devicePixelRatio, 1.5);
  const size = [view.clientWidth, view.clientHeight].map((n) => Math.round(n * density));
  if (view.width !== size[0] || view.height !== size[1]) [view.width, view.height] = size;
  painter.draw(eye(), gaze());
  drawMap(element("map"), prims, walker);
  last = moving.length || held.size || tour.length ? now : null;
  if (last !== null) requestAnimationFrame(frame);
}

function wake() {
  if (last !== null) return;
  last = performance.now();
  requestAnimationFrame(frame);
}

function touch(event) {
  const [right, up, forward] = frameOf(gaze()), perPixel = 2 * FIELD_OF_VIEW / view.clientHeight;
  const x = event.offsetX - view.clientWidth / 2, y = view.clientHeight / 2 - event.offsetY;
  const link = picked(prims, eye(), add(add(forward, right, x * perPixel), up, y * perPixel));
  if (!link) return say("");
  if (link.joint) link.goal = 1 - link.goal;
  const { name, links: parts } = link.body;
  const mass = parts.flatMap((part) => part.solids).reduce((sum, solid) => sum + solid.mass, 0);
  const known = Object.hasOwn(room.objects, name);
  return say(spoken(name) + (known ? `: ${room.objects[name]}, ${+mass.toPrecision(3)} kg` : ""));
}

function listen() {
  const on = (target, name, act) => target.addEventListener(name, (event) => { act(event); wake(); });
  const press = (key) => { held.add(key); tour = []; say(""); };
  on(window, "keydown", (event) => {
    const scrolls = event.code.startsWith("Arrow") && !element("walk").contains(event.target);
    if (!KEYS[event.code] || scrolls || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    press(event.code);
  });
  on(window, "keyup", (event) => held.delete(event.code));
  on(window, "blur", () => held.clear());
  on(window, "resize", () => {});
  for (const button of document.querySelectorAll("[data-key]")) {
    on(button, "pointerdown", () => press(button.dataset.key));
    for (const end of ["pointerup", "pointerleave"]) on(button, end, () => held.delete(button.dataset.key));
  }
  let from = null, dragged = 0;
  on(view, "pointerdown", (event) => {
    [from, dragged] = [[event.clientX, event.clientY], 0];
    view.setPointerCapture(event.pointerId);
  });
  view.addEventListener("pointermove", (event) => {
    if (!from) return;
    const [x, y] = add([event.clientX, event.clientY], from, -1);
    [from, dragged] = [[event.clientX, event.clientY], dragged + Math.hypot(x, y)];
    walker.heading += x / 400;
    walker.pitch = clamp(walker.pitch + y / 400, -1.3, 1.3);
    wake();
  });
  on(view, "pointerup", (event) => { if (from && dragged < 5) touch(event); from = null; });
  on(view, "pointercancel", () => { from = null; });
  on(element("tour"), "click", startTour);
  on(element("open"), "click", (event) => setOpen(event.target.getAttribute("aria-pressed") !== "true"));
}

const context = view.getContext("webgl2");
if (context) {
  painter = new Painter(context);
  setOpen(false);
  for (const link of links) link.open = link.goal;
  painter.load((prims = posed()));
  painter.castShadows();
  lookAt([room.size[0] / 2, room.size[1] / 2, 1.05], 1);
  const door = room.bodies.find((body) => body.name === room.route[0]);
  stride(turned([0, -0.5, 0], 2, door.yaw));
  [element("fallback").hidden, element("walk").hidden] = [true, false];
  listen();
  view.focus({ preventScroll: true });
  wake();
}

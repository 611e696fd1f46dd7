// The room's solids, and the questions that drawing and walking ask of them. z is up.
"use strict";
const room = JSON.parse(document.getElementById("data").textContent);

const add = (a, b, times = 1) => a.map((n, i) => n + b[i] * times);
const scaled = (a, times) => a.map((n) => n * times);
const dot = (a, b) => a.reduce((sum, n, i) => sum + n * b[i], 0);
const unit = (a) => scaled(a, 1 / Math.hypot(...a));
const cross = (a, b) => [1, 2, 0].map((i) => a[i] * b[(i + 1) % 3] - a[(i + 1) % 3] * b[i]);
const clamp = (n, low, high) => Math.min(Math.max(n, low), high);
const along = (axis, length) => [0, 1, 2].map((i) => (i === axis ? length : 0));

function turned(vector, axis, angle) {
  const [i, j] = [(axis + 1) % 3, (axis + 2) % 3], result = [...vector];
  result[i] = vector[i] * Math.cos(angle) - vector[j] * Math.sin(angle);
  result[j] = vector[i] * Math.sin(angle) + vector[j] * Math.cos(angle);
  return result;
}

// `open` runs from 0 to 1, towards `goal`.
const links = room.bodies.flatMap((body) =>
  body.links.map((link) => ({ ...link, body, open: 0, goal: 0 })));

// Each solid as it stands now: a centre, and three half-axes of which the last is a cylinder's.
function posed() {
  return links.flatMap((link) => link.solids.map((solid) => {
    const { body, joint } = link;
    let centre = solid.centre;
    let axes = [1, 2, 3].map((n) => (solid.axis + n) % 3).map((i) => along(i, solid.half[i]));
    const moved = joint ? joint.travel * link.open : 0;
    if (joint?.kind === "slide") centre = add(centre, along(joint.axis, moved));
    if (joint?.kind === "hinge") {
      centre = add(joint.anchor, turned(add(centre, joint.anchor, -1), joint.axis, moved));
      axes = axes.map((axis) => turned(axis, joint.axis, moved));
    }
    centre = add(body.position, turned(centre, 2, body.yaw));
    return { link, solid, centre, axes: axes.map((axis) => turned(axis, 2, body.yaw)) };
  }));
}

function inTheWay({ solid, centre, axes }) {
  const half = axes.reduce((sum, axis) => sum + Math.abs(axis[2]), 0);
  return solid.collides && centre[2] + half > room.person.step && centre[2] - half < room.person.height;
}

// The point of a solid, seen from above, that is nearest to a place on the floor.
function nearest({ solid, centre, axes }, place) {
  const offset = [place[0] - centre[0], place[1] - centre[1], 0];
  if (solid.shape !== "box" && solid.axis === 2) {
    return add(centre, offset, Math.min(1, solid.half[0] / Math.hypot(...offset))).slice(0, 2);
  }
  const reach = (axis) => clamp(dot(offset, axis) / dot(axis, axis), -1, 1);
  return axes.reduce((point, axis) => add(point, axis, reach(axis)), centre).slice(0, 2);
}

// The link whose solids' boxes a ray meets first.
function picked(prims, origin, direction) {
  let first = null, closest = Infinity;
  for (const { link, centre, axes } of prims) {
    let enter = -Infinity, leave = Infinity;
    for (const axis of axes) {
      const speed = dot(direction, axis) || 1e-9;
      const middle = dot(add(centre, origin, -1), axis) / speed, half = Math.abs(dot(axis, axis) / speed);
      [enter, leave] = [Math.max(enter, middle - half), Math.min(leave, middle + half)];
    }
    if (enter > 0 && enter <= leave && enter < closest) [first, closest] = [link, enter];
  }
  return first;
}

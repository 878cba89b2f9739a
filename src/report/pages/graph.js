"use strict";

// Text from the model reaches the page only through textContent.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("data").textContent);
const view = byId("view");
const svg = view.querySelector("svg");
const scene = svg.querySelector(".graph");

const READABLE_SCALE = 1.3;
const SMALLEST_TEXT_SCALE = 0.35;
const MOST_NEIGHBOURS = 200;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function drawIn(parent, tag, attributes = {}) {
  const shape = parent.appendChild(document.createElementNS(svg.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

const centre = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

// The drawing

for (const name of ["viewBox", "width", "height"]) svg.removeAttribute(name);
for (const title of svg.querySelectorAll("title")) title.remove();
const extent = scene.getBBox();
const longArrowLayer = drawIn(scene, "g");
const shapes = [...scene.querySelectorAll(".node, .edge")].map((group) => ({ group, bounds: group.getBBox() }));
const shapeById = new Map(shapes.map((shape) => [shape.group.id, shape]));

const boxes = model.boxes.map((box, index) => ({ ...box, ...shapeById.get(`n${index}`), arrows: [] }));
const boxByGroup = new Map(boxes.map((box) => [box.group, box]));
for (const box of boxes) box.group.classList.add(box.kind);

// A large graph is laid out in bands. This draws an arrow from one to the next.
function drawBridge({ from, to, label }) {
  const [source, target] = [boxes[from].bounds, boxes[to].bounds];
  const [x1, y1, x2, y2] = [centre(source).x, source.y + source.height, centre(target).x, target.y];
  const bow = Math.abs(y2 - y1) > 70 ? 100 : 0;  // Around the boxes between its ends.
  const group = drawIn(scene, "g", { class: "edge bridge" });
  drawIn(group, "path", { d: `M${x1},${y1} C${x1 + bow},${y1 + 20} ${x2 + bow},${y2 - 25} ${x2},${y2 - 7}` });
  drawIn(group, "polygon", { points: `${x2 - 2.5},${y2 - 7} ${x2 + 2.5},${y2 - 7} ${x2},${y2}` });
  drawIn(group, "text", { x: (x1 + x2) / 2 + 0.75 * bow + 4, y: (y1 + y2) / 2 }).textContent = label;
  return group;
}

function connect({ from, to }, group) {
  const arrow = { from: boxes[from], to: boxes[to], group };
  for (const end of [arrow.from, arrow.to]) {
    end.arrows.push(arrow);
    if (!group) end.group.classList.add("has-long-arrows");
  }
}
model.arrows.forEach((arrow, index) => connect(arrow, shapeById.get(`e${index}`)?.group));
// All bridges are drawn before any is measured, since measuring lays out the page.
const bridges = model.bridges.map(drawBridge);
model.bridges.forEach((arrow, index) => connect(arrow, bridges[index]));
for (const group of bridges) shapes.push({ group, bounds: group.getBBox() });
model.longArrows.forEach((arrow) => connect(arrow, null));

// The camera: the point of the scene that is in the middle of the view, and the scale

const camera = { x: 0, y: 0, scale: 1 };
let frameRequested = false;

// Only what is in view stays displayed, which keeps thousands of nodes fluid.
function render() {
  frameRequested = false;
  const { x, y, scale } = camera;
  const [halfWidth, halfHeight] = [view.clientWidth / 2, view.clientHeight / 2];
  scene.setAttribute("transform", `translate(${halfWidth - x * scale} ${halfHeight - y * scale}) scale(${scale})`);
  view.classList.toggle("distant", scale < SMALLEST_TEXT_SCALE);
  for (const { group, bounds } of shapes) {
    const middle = centre(bounds);
    const outside = Math.abs(middle.x - x) - bounds.width / 2 > halfWidth / scale + 5 ||
                    Math.abs(middle.y - y) - bounds.height / 2 > halfHeight / scale + 5;
    group.classList.toggle("offscreen", outside);
  }
}

function moveCamera(change) {
  Object.assign(camera, change);
  if (!frameRequested) requestAnimationFrame(render);
  frameRequested = true;
}

function fittingScale() {
  return Math.min(READABLE_SCALE, 0.95 * view.clientWidth / extent.width, 0.95 * view.clientHeight / extent.height);
}

const fit = () => moveCamera({ ...centre(extent), scale: fittingScale() });
const pan = (dx, dy) => moveCamera({ x: camera.x + dx / camera.scale, y: camera.y + dy / camera.scale });

// The point at this offset from the middle of the view stays where it is.
function zoom(factor, dx = 0, dy = 0) {
  pan(dx, dy);
  camera.scale = Math.min(6, Math.max(fittingScale() / 2, camera.scale * factor));
  pan(-dx, -dy);
}

// The panel

function showSummary() {
  const diagnostics = model.diagnostics.map((line) => element("pre", line, line.split(":")[0]));
  byId("panel").replaceChildren(element("pre", model.summary));
  for (const line of diagnostics) byId("panel").append(line);
}

function showDetails(box) {
  const list = element("dl");
  for (const [label, text] of box.details) {
    list.append(element("dt", label), element("dd", text, ["error", "warning"].includes(label) ? label : ""));
  }
  for (const { from, to } of box.arrows.slice(0, MOST_NEIGHBOURS)) {
    const neighbour = from === box ? to : from;
    const link = element("button", `${neighbour.title} ${neighbour.name}`);
    link.onclick = () => goTo(neighbour);
    list.append(element("dt", from === box ? "feeds" : "fed by"));
    list.appendChild(element("dd")).append(link);
  }
  const unlisted = box.arrows.length - MOST_NEIGHBOURS;
  if (unlisted > 0) list.append(element("dt"), element("dd", `and ${unlisted} more`));
  byId("panel").replaceChildren(element("h2", box.title), element("p", box.name), list);
}

// Selection and search

function drawLongArrow({ from, to }) {
  const [start, end] = [centre(from.bounds), centre(to.bounds)];
  drawIn(longArrowLayer, "path", {
    class: "long-arrow",
    d: `M${start.x + from.bounds.width / 2},${start.y} C${start.x + 400},${start.y} ` +
       `${end.x + 400},${end.y} ${end.x + to.bounds.width / 2},${end.y}`,
  });
}

function select(box) {
  for (const group of scene.querySelectorAll(".selected")) group.classList.remove("selected");
  longArrowLayer.replaceChildren();
  if (!box) return showSummary();
  box.group.classList.add("selected");
  for (const arrow of box.arrows) arrow.group?.classList.add("selected");
  box.arrows.filter((arrow) => !arrow.group).slice(0, MOST_NEIGHBOURS).forEach(drawLongArrow);
  showDetails(box);
}

function goTo(box) {
  select(box);
  moveCamera({ ...centre(box.bounds), scale: Math.max(camera.scale, 1) });
}

let matches = [];
let position = 0;

function showMatch(step) {
  if (matches.length === 0) return;
  position = (position + step + matches.length) % matches.length;
  byId("found").textContent = `${position + 1} of ${matches.length}`;
  goTo(matches[position]);
}

// Boxes of exactly that name come first, then those that mention it.
function search(query) {
  const wanted = query.trim().toLowerCase();
  const isExact = (box) => [box.name, box.title].some((text) => text.toLowerCase() === wanted);
  const mentions = (box) =>
    [box.name, box.title, ...box.details.map(([, text]) => text)].some((text) => text.toLowerCase().includes(wanted));
  for (const box of matches) box.group.classList.remove("match");
  matches = wanted ? boxes.filter(mentions).sort((a, b) => isExact(b) - isExact(a)) : [];
  for (const box of matches) box.group.classList.add("match");
  byId("found").textContent = wanted ? "no match" : "";
  position = 0;
  showMatch(0);
}

// Events

byId("search").oninput = (event) => search(event.target.value);
byId("search").onkeydown = (event) => {
  if (event.key === "Enter") showMatch(event.shiftKey ? -1 : 1);
  event.stopPropagation();
};
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("fit").onclick = fit;
window.onresize = () => moveCamera({});

view.onwheel = (event) => {
  event.preventDefault();
  const middle = centre(view.getBoundingClientRect());
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
  zoom(Math.exp(-pixels / 400), event.clientX - middle.x, event.clientY - middle.y);
};

view.onpointerdown = (press) => {
  if (press.button !== 0) return;
  let last = press;
  let travelled = 0;
  view.setPointerCapture(press.pointerId);
  view.onpointermove = (move) => {
    travelled += Math.hypot(move.clientX - last.clientX, move.clientY - last.clientY);
    pan(last.clientX - move.clientX, last.clientY - move.clientY);
    last = move;
  };
  view.onpointerup = view.onpointercancel = () => {
    view.onpointermove = view.onpointerup = view.onpointercancel = null;
    if (travelled < 4) select(boxByGroup.get(press.target.closest(".node")));
  };
};

const keys = {
  "/": () => byId("search").select(),
  "+": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
  "0": fit,
  Escape: () => select(null),
  ArrowLeft: () => pan(-120, 0),
  ArrowRight: () => pan(120, 0),
  ArrowUp: () => pan(0, -120),
  ArrowDown: () => pan(0, 120),
};
document.onkeydown = (event) => {
  if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
};

const faults = boxes.filter((box) => box.kind === "faulty" || box.kind === "unknown");
let faultsVisited = 0;
byId("faults").hidden = faults.length === 0;
byId("faults").textContent = `Next problem (${faults.length})`;
byId("faults").onclick = () => goTo(faults[faultsVisited++ % faults.length]);

// The first view: all of a graph that is then readable, or else its beginning

document.title = byId("path").textContent = model.path;
showSummary();
fit();
if (camera.scale < 0.6) {
  const first = centre(boxes[0].bounds);
  moveCamera({ x: first.x, y: first.y + 0.4 * view.clientHeight, scale: 1 });
}
render();

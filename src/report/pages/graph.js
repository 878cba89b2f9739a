// Puts the page together: the scene, the camera, selection, search and events.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("data").textContent);
const view = byId("view");
const scene = byId("scene");

const READABLE_SCALE = 1.25;
const SMALLEST_TEXT_SCALE = 0.35;
const MOST_REVEALED = 12;

const centre = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

// The graph

const boxes = model.boxes.map((box, index) => ({
  ...box,
  index,
  incoming: [],
  outgoing: [],
  weights: box.weights.map((weight) => ({ ...weight, summary: model.weights[weight.summary] })),
}));
const arrows = model.arrows.map((arrow) => ({ ...arrow, from: boxes[arrow.from], to: boxes[arrow.to] }));
for (const arrow of arrows) {
  arrow.from.outgoing.push(arrow);
  arrow.to.incoming.push(arrow);
}
const root = buildTree(boxes);

// The scene: what is unfolded

let items = [];
let edges = [];
let drawn = [];
let selected = null;
let matches = [];
const itemByShape = new WeakMap();

function drawScene() {
  measure(root);
  edges = edgesBetweenShown(arrows);
  for (const item of items) item.label = item.labelWidth = undefined;
  labelEdges(edges);
  items = layOut(root, edges);
  const routed = edges.filter((edge) => edge.isRouted);
  aimEdges(routed);

  scene.replaceChildren();
  const [frames, lines, fronts] = [0, 1, 2].map(() => drawIn(scene, "g"));
  drawIn(scene, "g", { id: "unrouted" });
  for (const item of items) itemByShape.set((item.shape = drawItem(item.isOpen ? frames : fronts, item)), item);
  for (const edge of routed) edge.shape = drawEdge(lines, edge);
  for (const { from, to } of edges.filter((edge) => !edge.isRouted)) {
    for (const end of [from, to]) end.shape.classList.add("has-long-arrows");
  }
  drawn = [...items, ...routed, ...items.filter((item) => item.label).map((item) => drawLabel(fronts, item))];
  paint();
  markMatches();
  markSelection();
}

// Colours

const measures = [...COSTS, ...(WIDTH.of(root) === null ? [] : [WIDTH])];

// From pale yellow through red to dark purple. Infinity is black.
function heat(share) {
  if (share === Infinity) return "#000";
  return `hsl(${50 - 90 * share} ${95 - 30 * share}% ${88 - 58 * share}%)`;
}

// The scale is that of the items shown, so that it tells layers apart as well as nodes.
function paint() {
  const chosen = measures.find(({ key }) => key === byId("colour").value);
  const closed = items.filter((item) => !item.isOpen);
  const amounts = closed.map((item) => chosen?.of(item) ?? null);
  const finite = amounts.filter((amount) => amount > 0 && amount < Infinity);
  const most = greatest(finite);
  const least = chosen?.isLogarithmic
    ? -greatest(
        finite.map((amount) => -amount),
        -most,
      )
    : 0;
  const stretch = chosen?.isLogarithmic ? Math.log : Math.sqrt;
  closed.forEach(({ shape }, k) => {
    const share =
      most > least ? (stretch(amounts[k]) - stretch(least)) / (stretch(most) - stretch(least)) : amounts[k] / most;
    shape.style.setProperty("--heat", amounts[k] > 0 ? heat(share) : null);
    shape.style.setProperty("--on-heat", amounts[k] > 0 && share > 0.55 ? "#fff" : null);
  });
  view.classList.toggle("heat", Boolean(chosen));
  byId("legend").hidden = !chosen;
  if (!chosen) return;
  const remark =
    chosen === WIDTH
      ? amounts.includes(Infinity)
        ? ", black is unbounded"
        : ""
      : isEstimated(chosen, root)
        ? ` with open sizes at ${model.assumedSize}`
        : "";
  byId("least").textContent = chosen.format(least);
  byId("ramp").style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(heat)})`;
  byId("most").textContent = chosen.format(most) + remark;
}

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
  for (const { shape, bounds } of drawn) {
    const middle = centre(bounds);
    const outside =
      Math.abs(middle.x - x) - bounds.width / 2 > halfWidth / scale + 5 ||
      Math.abs(middle.y - y) - bounds.height / 2 > halfHeight / scale + 5;
    shape.classList.toggle("offscreen", outside);
  }
}

function moveCamera(change) {
  Object.assign(camera, change);
  if (!frameRequested) requestAnimationFrame(render);
  frameRequested = true;
}

function fittingScale() {
  return Math.min(READABLE_SCALE, (0.97 * view.clientWidth) / root.width, (0.99 * view.clientHeight) / root.height);
}

const fit = () => moveCamera({ ...centre(root.bounds), scale: fittingScale() });
const pan = (dx, dy) => moveCamera({ x: camera.x + dx / camera.scale, y: camera.y + dy / camera.scale });

// The point at this offset from the middle of the view stays where it is.
function zoom(factor, dx = 0, dy = 0) {
  pan(dx, dy);
  camera.scale = Math.min(6, Math.max(fittingScale() / 2, camera.scale * factor));
  pan(-dx, -dy);
}

// Selection, folding and search

function markSelection() {
  for (const shape of scene.querySelectorAll(".selected")) shape.classList.remove("selected");
  byId("unrouted").replaceChildren();
  for (const edge of edges) if (edge.arrows.every((arrow) => arrow.backward)) drawUnrouted(byId("unrouted"), edge);
  if (!selected) return;
  const item = shownFor(selected);
  item.shape.classList.add("selected");
  const touching = edges.filter(({ from, to }) => from === item || to === item);
  for (const { shape } of touching.filter((edge) => edge.isRouted)) {
    // Above the rest of its bundle.
    shape.parentNode.appendChild(shape).classList.add("selected");
  }
  for (const edge of touching.filter((edge) => !edge.isRouted).slice(0, MOST_NEIGHBOURS))
    drawUnrouted(byId("unrouted"), edge);
}

function select(item) {
  selected = item;
  markSelection();
  const parts = !item ? describeModel() : item.children ? describeGroup(item, root) : describeBox(item, root, goTo);
  byId("panel").replaceChildren();
  for (const part of parts) byId("panel").append(part);
  byId("panel").scrollTop = 0;
}

function goTo(box) {
  if (shownFor(box) !== box) {
    reveal(box);
    drawScene();
  }
  select(box);
  moveCamera({ ...centre(box.bounds), scale: Math.max(camera.scale, 1) });
}

// The group's title stays where it is.
function toggle(group) {
  const before = group.bounds;
  group.isOpen = !group.isOpen;
  drawScene();
  moveCamera({ x: camera.x + group.bounds.x - before.x, y: camera.y + group.bounds.y - before.y });
  if (!group.isOpen) return;
  // As much of it comes into view as fits.
  const [halfWidth, halfHeight] = [view.clientWidth, view.clientHeight].map((size) => (size / 2 - 20) / camera.scale);
  const { x, y, width, height } = group.bounds;
  moveCamera({
    x: Math.min(x + halfWidth, Math.max(camera.x, x + width - halfWidth)),
    y: Math.min(y + halfHeight, Math.max(camera.y, y + height - halfHeight)),
  });
}

// All of a graph that is then readable, or else its beginning.
function showStart() {
  fit();
  if (camera.scale >= 0.6) return;
  const first = centre(items.filter((item) => !item.isOpen).reduce((a, b) => (b.bounds.y < a.bounds.y ? b : a)).bounds);
  const fitsAcross = root.width < view.clientWidth;
  moveCamera({ x: fitsAcross ? root.width / 2 : first.x, y: first.y + view.clientHeight / 2 - 40, scale: 1 });
}

function setAllOpen(isOpen) {
  for (const group of groupsIn(root)) group.isOpen = isOpen;
  drawScene();
  showStart();
}

function markMatches() {
  for (const shape of scene.querySelectorAll(".match")) shape.classList.remove("match");
  for (const box of matches) shownFor(box).shape.classList.add("match");
}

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
  const texts = (box) => [
    box.name,
    box.title,
    box.note,
    ...box.weights.map((weight) => weight.name),
    ...[box.diagnostics, box.attributes, box.operands, box.results].flat().map(([, text]) => text),
  ];
  const mentions = (box) => texts(box).some((text) => text.toLowerCase().includes(wanted));
  matches = wanted ? boxes.filter(mentions).sort((a, b) => isExact(b) - isExact(a)) : [];
  markMatches();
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
byId("fold").onclick = () => setAllOpen(false);
byId("unfold").onclick = () => setAllOpen(true);
byId("colour").onchange = paint;
byId("colour").onkeydown = (event) => event.stopPropagation();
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
    if (travelled >= 4) return;
    const item = itemByShape.get(press.target.closest(".node, .fold, .frame"));
    if (item?.children) toggle(item);
    select(item);
  };
};

const keys = {
  "/": () => byId("search").select(),
  "+": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
  0: fit,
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

// A button that steps through some boxes. If they are few, none of them starts folded away.
function offerTour(id, title, stops) {
  let visited = 0;
  byId(id).hidden = stops.length === 0;
  byId(id).textContent = `${title} (${stops.length})`;
  byId(id).onclick = () => goTo(stops[visited++ % stops.length]);
  if (stops.length <= MOST_REVEALED) stops.forEach(reveal);
}

// The first view

document.title = byId("path").textContent = model.path;
for (const { key, title } of measures)
  byId("colour").append(new Option(`Colour by ${title}`, key, false, key === WIDTH.key));
byId("fold").hidden = byId("unfold").hidden = groupsIn(root).length === 0;
openFirstView(root);
offerTour("faults", "Next problem", boxes.filter(isProblem));
offerTour(
  "changes",
  "Next change",
  boxes.filter((box) => box.change),
);
drawScene();
select(null);
showStart();
render();

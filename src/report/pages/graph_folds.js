"use strict";

// Arranges the boxes of a graph as a tree of groups: modules, bodies, and runs of repeated blocks.
// A group has `children` in topological order, and no path leaves it and comes back. So folding one makes no cycle.

const FEWEST_TO_FOLD = 60; // A graph of fewer boxes opens whole.
const FEWEST_REPEATS = 3;
const FEWEST_NUMBERED = 4;
const LONGEST_BLOCK = 400;
const FIRST_VIEW_ITEMS = 16;

const isEnd = (box) => box.kind === "input" || box.kind === "output";
const withoutNumbers = (name) => name.replace(/\d+/g, "*");

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// The order given, but that each box follows those that feed it. An arrow that closes a cycle, as one can in a drawing
// of two models, is marked `backward`.
function topologicalOrder(boxes) {
  const order = [];
  const isDone = new Map();
  for (const box of boxes) {
    const stack = isDone.has(box) ? [] : [{ box, next: 0 }];
    while (stack.length > 0) {
      const top = stack.at(-1);
      const arrow = top.box.incoming[top.next++];
      isDone.set(top.box, !arrow);
      if (!arrow) order.push(stack.pop().box);
      else if (!isDone.has(arrow.from)) stack.push({ box: arrow.from, next: 0 });
      else if (!isDone.get(arrow.from)) arrow.backward = true;
    }
  }
  return order;
}

const feeders = (box) => box.incoming.filter((arrow) => !arrow.backward).map((arrow) => arrow.from);
const readers = (box) => box.outgoing.filter((arrow) => !arrow.backward).map((arrow) => arrow.to);

function commonStart(paths) {
  return paths.reduce((a, b) => {
    const differs = a.findIndex((part, depth) => part !== b[depth]);
    return differs < 0 ? a : a.slice(0, differs);
  });
}

// An optimizer leaves nodes without a module's name. Such a node joins the module that lies before and after it.
function adoptStrays(order) {
  const spread = (boxes, neighbours) => {
    const found = new Map();
    for (const box of boxes) {
      const paths = box.modules.length > 0 ? [box.modules] : neighbours(box).map((other) => found.get(other));
      if (paths.some(Boolean)) found.set(box, commonStart(paths.filter(Boolean)));
    }
    return found;
  };
  const [before, after] = [spread(order, feeders), spread([...order].reverse(), readers)];
  for (const box of order) box.path = commonStart([before.get(box) ?? [], after.get(box) ?? []]);
}

// Such as the 64 inputs of a decoder's cache.
function gatherNumberedEnds(order) {
  for (const [key, ends] of groupBy(order.filter(isEnd), (box) => `${box.kind}s ${withoutNumbers(box.title)}`)) {
    if (ends.length >= FEWEST_NUMBERED) for (const box of ends) box.path = [...box.path, key];
  }
}

// Cuts boxes into runs, in topological order, each of one module at this depth or of one box that has none.
// A module is split only if a path leaves it and comes back.
function runsOf(boxes, depth) {
  const moduleOf = new Map();
  const modules = [...groupBy(boxes, (box) => box.path[depth] ?? box).values()].map((left) => ({ left, waits: 0 }));
  for (const module of modules) for (const box of module.left) moduleOf.set(box, module);
  const crossings = (box) =>
    readers(box)
      .map((to) => moduleOf.get(to))
      .filter((to) => to && to !== moduleOf.get(box));
  for (const box of boxes) for (const module of crossings(box)) module.waits++;

  const runs = [];
  const isLeft = new Set(boxes);
  for (let first = 0; isLeft.size > 0;) {
    while (!isLeft.has(boxes[first])) first++;
    const earliest = moduleOf.get(boxes[first]);
    const module =
      [earliest, ...(earliest.waits > 0 ? modules : [])].find((m) => m.waits === 0 && m.left.length > 0) ?? earliest;
    const run = module.left.filter((box) => !feeders(box).some((from) => isLeft.has(from)) && isLeft.delete(box));
    module.left = module.left.filter((box) => isLeft.has(box));
    for (const box of run) for (const next of crossings(box)) next.waits--;
    runs.push(run);
  }
  return runs;
}

const signatures = new Map();

// Equal for items that have the same operators, on weights of the same types.
function signatureOf(item) {
  const text = item.children
    ? item.children.map((child) => child.signature).join()
    : JSON.stringify([isEnd(item) ? item.index : item.title, item.activation, item.weights.map((w) => w.summary.type)]);
  if (!signatures.has(text)) signatures.set(text, signatures.size);
  return signatures.get(text);
}

function makeGroup(kind, title, children) {
  const group = { kind, title, children, boxes: children.flatMap((child) => child.boxes), isOpen: false };
  for (const child of children) child.parent = group;
  group.signature = signatureOf(group);
  return group;
}

// Replaces each run that `find` sees at a position by the group that it makes of it.
function foldRuns(items, find) {
  const folded = [];
  for (let start = 0; start < items.length;) {
    const { group, length } = find(start) ?? { group: items[start], length: 1 };
    folded.push(group);
    start += length;
  }
  return folded;
}

// Such as layers.0 to layers.31, of which the first may compute what the others share.
function foldNumbered(items) {
  const stem = (item) => item?.kind === "module" && /\d/.test(item.title) && withoutNumbers(item.title);
  return foldRuns(items, (start) => {
    let end = start;
    while (stem(items[end]) && stem(items[end]) === stem(items[start])) end++;
    if (end - start < FEWEST_NUMBERED) return null;
    const run = items.slice(start, end);
    return { group: makeGroup("repeat", `${run.length} × ${stem(run[0])}`, run), length: run.length };
  });
}

// Takes the period that covers the most items from each position on.
function foldRepeats(items) {
  return foldRuns(items, (start) => {
    let best = { period: 0, count: 0 };
    for (let period = 1; period <= LONGEST_BLOCK; period++) {
      let end = start + period;
      while (end < items.length && items[end].signature === items[end - period].signature) end++;
      const count = Math.floor((end - start) / period);
      if (count >= FEWEST_REPEATS && count * period > Math.max(best.count * best.period, 7)) best = { period, count };
    }
    const { period, count } = best;
    if (count === 0) return null;
    const blocks = Array.from({ length: count }, (_, k) => {
      const block = items.slice(start + k * period, start + (k + 1) * period);
      return period === 1 ? block[0] : makeGroup("block", `block ${k + 1}`, block);
    });
    const title = `${count.toLocaleString("en")} × ${period === 1 ? blocks[0].title : "block"}`;
    return { group: makeGroup("repeat", title, blocks), length: count * period };
  });
}

function itemsOf(boxes, depth, foldsRepeats) {
  const items = runsOf(boxes, depth).map((run) => {
    if (run.length === 1) return run[0];
    const shared = commonStart(run.map((box) => box.path));
    if (run.every(isEnd)) return makeGroup("ends", withoutNumbers(run[0].title), run);
    return makeGroup("module", shared.slice(depth).join("/"), itemsOf(run, shared.length, foldsRepeats));
  });
  return foldsRepeats ? foldRepeats(foldNumbered(items)) : items;
}

// Inputs come first and outputs last, so that none stands between two blocks.
function buildTree(boxes) {
  const place = (box) => ({ input: 0, output: 2 })[box.kind] ?? 1;
  const order = topologicalOrder([...boxes].sort((a, b) => place(a) - place(b)));
  for (const box of order) Object.assign(box, { boxes: [box], signature: signatureOf(box) });
  adoptStrays(order);
  const isLarge = boxes.length >= FEWEST_TO_FOLD;
  if (isLarge) gatherNumberedEnds(order);
  return Object.assign(makeGroup("root", "", itemsOf(order, 0, isLarge)), { isOpen: true });
}

const groupsIn = (group) =>
  group.children.filter((child) => child.children).flatMap((child) => [child, ...groupsIn(child)]);

// Opens the largest modules while the view stays one screen, and any that is most of the graph.
function openFirstView(root) {
  let shown = root.children.length;
  for (const group of groupsIn(root).sort((a, b) => b.boxes.length - a.boxes.length)) {
    const isWanted = shown + group.children.length <= FIRST_VIEW_ITEMS || 2 * group.boxes.length > root.boxes.length;
    group.isOpen = root.boxes.length < FEWEST_TO_FOLD || (group.parent.isOpen && group.kind === "module" && isWanted);
    if (group.isOpen) shown += group.children.length;
  }
}

// The item that stands for a box: itself, or the outermost folded group around it.
function shownFor(box) {
  let shown = box;
  for (let group = box.parent; group; group = group.parent) if (!group.isOpen) shown = group;
  return shown;
}

function reveal(item) {
  for (let group = item.parent; group; group = group.parent) group.isOpen = true;
}

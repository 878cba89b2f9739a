// Lays out what is unfolded, in rows from top to bottom (Sugiyama's method). An open group is laid out by itself, and
// is then one large cell of its parent, which edges enter and leave by ports.

const STUB = 15; // The straight start of an edge, beside which its label stands.
const ROW_GAP = 40;
const CELL_GAP = 22;
const LANE_GAP = 10;
const FRAME = { side: 14, title: 22 };
const MOST_WAYPOINTS = 100000;
const MOST_SEPARATE_TIPS = 6; // More edges than this enter an item as one.
const SWEEPS = 4;
const RELAXATIONS = 24;

const mean = (numbers) => numbers.reduce((a, b) => a + b, 0) / numbers.length;
const greatest = (numbers, least = 0) => numbers.reduce((a, b) => Math.max(a, b), least);

function append(map, key, value) {
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(value);
}

// One edge for all arrows between two shown items. Edges with one `bundle` share a lane, and so all of them start, or
// all of them end, at the same item. That keeps a value that every layer reads to one line.
function edgesBetweenShown(arrows) {
  const edges = [];
  const bySource = new Map();
  const byTarget = new Map();
  for (const [from, leaving] of groupBy(arrows, (arrow) => shownFor(arrow.from))) {
    for (const [to, joined] of groupBy(leaving, (arrow) => shownFor(arrow.to))) {
      if (from === to) continue;
      const edge = { from, to, arrows: joined, isRouted: joined.some((arrow) => !arrow.backward), legs: [] };
      edges.push(edge);
      append(bySource, from, edge);
      append(byTarget, to, edge);
    }
  }
  for (const edge of edges) {
    const [leaving, entering] = [bySource.get(edge.from), byTarget.get(edge.to)];
    edge.bundle = entering.length > Math.max(leaving.length, MOST_SEPARATE_TIPS) ? entering : leaving;
  }
  return edges;
}

function lineage(item) {
  const items = [];
  for (; item; item = item.parent) items.unshift(item);
  return items;
}

// Cuts each edge into a leg for each open group that it runs in. A leg without `from` or `to` is at the group's border.
function legsByGroup(edges) {
  const legs = new Map();
  for (const edge of edges.filter((edge) => edge.isRouted)) {
    const [up, down] = [lineage(edge.from), lineage(edge.to)];
    const fork = up.findIndex((item, depth) => item !== down[depth]);
    edge.legs = [
      ...up
        .slice(fork + 1)
        .reverse()
        .map((from) => ({ edge, from })),
      { edge, from: up[fork], to: down[fork] },
      ...down.slice(fork + 1).map((to) => ({ edge, to })),
    ];
    for (const leg of edge.legs) append(legs, (leg.from ?? leg.to).parent, leg);
  }
  return legs;
}

// Each item lies just above its first reader. Row 0 and the last are for the ports.
function assignRows(items, legs) {
  const leaving = groupBy(
    legs.filter((leg) => leg.from && leg.to),
    (leg) => leg.from,
  );
  const next = (item) => (leaving.get(item) ?? []).map((leg) => leg.to);
  for (const item of items) item.row = 1;
  for (const item of items) for (const to of next(item)) to.row = Math.max(to.row, item.row + 1);
  for (const item of [...items].reverse()) {
    if (leaving.has(item)) item.row = next(item).reduce((row, to) => Math.min(row, to.row - 1), Infinity);
  }
  return greatest(items.map((item) => item.row)) + 2;
}

// Rows of cells: the items, and a waypoint wherever a bundle crosses a row. Links join the cells of adjacent rows.
function buildRows(group, legs) {
  const rows = Array.from({ length: assignRows(group.children, legs) }, () => []);
  const addCell = (row, fields) => {
    const cell = { row, left: 0, right: 0, height: 0, above: [], below: [], ...fields };
    rows[row].push(cell);
    return cell;
  };
  for (const item of group.children) {
    const half = item.width / 2;
    item.cell = addCell(item.row, {
      item,
      left: half,
      right: Math.max(half, item.labelWidth ?? 0),
      height: item.height,
    });
  }
  const lanes = new Map();
  const waypoint = (bundle, row) => {
    if (!lanes.has(bundle)) lanes.set(bundle, []);
    return (lanes.get(bundle)[row] ??= addCell(row, {}));
  };
  group.waypoint = (bundle, isEntry) => lanes.get(bundle)?.[isEntry ? 0 : rows.length - 1];

  // The shortest go first. If there are too many waypoints, the longest edges are left unrouted.
  const span = ({ from, to }) => (to?.row ?? rows.length) - (from?.row ?? -1);
  let budget = MOST_WAYPOINTS;
  for (const leg of [...legs].sort((a, b) => span(a) - span(b))) {
    const { edge, from, to } = leg;
    const [first, last] = [from?.row ?? 0, to?.row ?? rows.length - 1];
    const cellAt = (row) =>
      from && row === first ? from.cell : to && row === last ? to.cell : waypoint(edge.bundle, row);
    const port = (item, isEntry) => (item?.isOpen ? (item.waypoint(edge.bundle, isEntry)?.x ?? 0) : 0);
    if (budget < 0 && span(leg) > 2) edge.isRouted = false;
    if (!edge.isRouted) continue;
    for (let row = first; row < last; row++) {
      const [upper, lower] = [cellAt(row), cellAt(row + 1)];
      if (!upper.item && !lower.item) {
        if (upper.continues) continue;
        upper.continues = true;
      }
      const link = { upper, lower, shift: port(upper.item, false) - port(lower.item, true) };
      upper.below.push(link);
      lower.above.push(link);
      budget--;
    }
    leg.cellAt = cellAt;
    leg.rows = [first, last];
  }
  return rows;
}

// Few crossings, by sorting each row by the mean position of its neighbours.
function orderRows(rows) {
  const number = (row) =>
    row.forEach((cell, position) => {
      cell.position = position;
    });
  const sortBy = (row, side, end, sign) => {
    const where = (link) => link[end].position + (sign * link.shift) / 1e5;
    const linked = row.filter((cell) => cell[side].length > 0);
    for (const cell of linked) cell.pull = mean(cell[side].map(where));
    linked.sort((a, b) => a.pull - b.pull);
    let next = 0;
    row.forEach((cell, position) => {
      if (cell[side].length > 0) row[position] = linked[next++];
    });
    number(row);
  };
  rows.forEach(number);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of rows) sortBy(row, "above", "upper", 1);
    for (const row of [...rows].reverse()) sortBy(row, "below", "lower", -1);
  }
}

// Joins lanes, and then plain chains, into columns that stay vertical. No two columns cross.
function buildColumns(rows) {
  const columns = [];
  for (const row of rows) {
    const links = row.flatMap((cell) => cell.above);
    const isLane = ({ upper, lower }) => !upper.item && !lower.item;
    const isChain = ({ upper, lower, shift }) => upper.below.length === 1 && lower.above.length === 1 && shift === 0;
    const kept = [];
    for (const link of [...links.filter(isLane), ...links.filter(isChain)]) {
      const isApart = ({ upper, lower }) =>
        (upper.position - link.upper.position) * (lower.position - link.lower.position) > 0;
      if (!kept.every(isApart)) continue;
      kept.push(link);
      link.lower.column = link.upper.column;
    }
    row.forEach((cell, position) => {
      cell.column ??= columns[columns.push({ before: [], after: [], pulls: [] }) - 1];
      const left = row[position - 1];
      if (!left) return;
      const gap = left.right + cell.left + (left.item || cell.item ? CELL_GAP : LANE_GAP);
      cell.column.before.push({ other: left.column, gap });
      left.column.after.push({ other: cell.column, gap });
    });
    for (const { upper, lower, shift } of links.filter((link) => link.upper.column !== link.lower.column)) {
      upper.column.pulls.push({ other: lower.column, shift: -shift });
      lower.column.pulls.push({ other: upper.column, shift });
    }
  }
  return columns;
}

// Starts midway between packing to the left and to the right. Each column then moves towards its neighbours.
function placeColumns(columns) {
  for (const column of columns) column.waits = column.before.length;
  const order = columns.filter((column) => column.waits === 0);
  for (const column of order) for (const { other } of column.after) if (--other.waits === 0) order.push(other);
  const backwards = [...order].reverse();
  for (const column of order) column.low = greatest(column.before.map(({ other, gap }) => other.low + gap));
  for (const column of backwards) column.high = greatest(column.after.map(({ other, gap }) => other.high + gap));
  for (const column of order) column.x = (column.low - column.high) / 2;
  for (let round = 0; round < RELAXATIONS; round++) {
    for (const column of round % 2 ? backwards : columns) {
      if (column.pulls.length === 0) continue;
      const wanted = mean(column.pulls.map(({ other, shift }) => other.x + shift));
      const least = greatest(
        column.before.map(({ other, gap }) => other.x + gap),
        -Infinity,
      );
      const most = -greatest(
        column.after.map(({ other, gap }) => gap - other.x),
        -Infinity,
      );
      column.x = Math.min(most, Math.max(least, wanted));
    }
  }
}

// Gives the group its size, and its cells their places: x from its middle, and y from its top.
function layOutGroup(group, legs) {
  for (const child of group.children) if (child.isOpen) layOutGroup(child, legs);
  const rows = buildRows(group, legs.get(group) ?? []);
  orderRows(rows);
  placeColumns(buildColumns(rows));
  const cells = rows.flat();
  const left = -greatest(
    cells.map((cell) => cell.left - cell.column.x),
    -Infinity,
  );
  const right = greatest(
    cells.map((cell) => cell.column.x + cell.right),
    -Infinity,
  );
  let y = 0;
  rows.forEach((row, index) => {
    const height = index === 0 ? FRAME.title : greatest(row.map((cell) => cell.height));
    for (const cell of row) Object.assign(cell, { x: cell.column.x - (left + right) / 2, top: y, bottom: y + height });
    // An edge that goes far sideways needs more room to be told from the others.
    const sideways = greatest(
      row.flatMap((cell) => cell.below).map((link) => Math.abs(link.upper.column.x + link.shift - link.lower.column.x)),
    );
    const isAtBorder = index === 0 || index >= rows.length - 2;
    y += height + (index === rows.length - 1 ? 0 : (isAtBorder ? 0.6 : 1) * ROW_GAP + Math.min(60, sideways / 16));
  });
  group.width = Math.max(cells.length > 0 ? right - left : 0, group.titleWidth) + 2 * FRAME.side;
  group.height = y;
}

function placeItems(group, shown) {
  for (const item of group.children) {
    const { x, top } = item.cell;
    item.bounds = {
      x: group.bounds.x + group.width / 2 + x - item.width / 2,
      y: group.bounds.y + top,
      width: item.width,
      height: item.height,
    };
    shown.push(item);
    if (item.isOpen) placeItems(item, shown);
  }
  return shown;
}

// The vertical stretches of an edge, from top to bottom. A curve leads from each to the next.
function stretchesOf(edge) {
  const stretches = [];
  const add = (x, top, bottom) => {
    const last = stretches.at(-1);
    if (last && Math.abs(last.x - x) < 0.01) last.bottom = bottom;
    else stretches.push({ x, top, bottom });
  };
  const source = edge.from.bounds;
  add(source.x + source.width / 2, source.y + source.height, source.y + source.height + STUB);
  for (const {
    from,
    to,
    cellAt,
    rows: [first, last],
  } of edge.legs) {
    const { x, y, width } = (from ?? to).parent.bounds;
    if (from) stretches.at(-1).bottom = Math.max(stretches.at(-1).bottom, y + from.cell.bottom);
    for (let row = from ? first + 1 : first; row <= (to ? last - 1 : last); row++) {
      const cell = cellAt(row);
      add(x + width / 2 + cell.x, y + cell.top, y + cell.bottom);
    }
  }
  return stretches;
}

// Takes items that have a `width` and a `height`, and open groups that have a `titleWidth`. Gives each its `bounds`,
// and each edge that is routed its `stretches`. Returns the items that are shown, each group before what it holds.
function layOut(root, edges) {
  layOutGroup(root, legsByGroup(edges));
  root.bounds = { x: 0, y: 0, width: root.width, height: root.height };
  const shown = placeItems(root, []);
  for (const edge of edges) if (edge.isRouted) edge.stretches = stretchesOf(edge);
  return shown;
}

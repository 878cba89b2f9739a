// Draws boxes, groups and edges. Text from the model reaches the page only through textContent.

const LONGEST_TITLE = 32;
const LONGEST_LINE = 30;
const LONGEST_LABEL = 44;
const MOST_WEIGHT_LINES = 5;
const BAND = 20;
const LINE = 13;
const PADDING = 7;
const FONTS = { title: "600 12px", line: "10px", label: "10px" };
const MARKS = { added: "+", removed: "−", changed: "~" };

// The first that matches an operator's name, in lower case and without underscores, gives its colour.
const FAMILIES = Object.entries({
  layer: /conv(?!ert)|gemm|matmul|fullyconnected|einsum|lstm|^gru|^rnn|^linear|^svm|^tree/,
  attention: /attention|rotary/,
  normalization: /norm|^lrn$/,
  pooling: /pool|^reduce|^mean$|^sum$|^arg(max|min)|^topk/,
  activation: /elu|sigmoid|logistic|^tanh|softmax|softplus|softsign|swish|mish|^clip|^clamp|^erf$/,
  quantization: /quant|^rescale|^cast/,
  movement:
    /shape|flatten|squeeze|transpose|concat|split|slice|gather|scatter|pad|tile|expand|pack|resize|space|identity|^size/,
  control: /^(if|loop|scan|while)$/,
});

// Every operator of such a file has it.
const withoutFormat = (operator) => operator.replace(/^(tflite|tosa)\./, "");

function familyOf(operator) {
  const name = operator.split(".").at(-1).toLowerCase().replaceAll("_", "");
  return FAMILIES.find(([, pattern]) => pattern.test(name))?.[0] ?? "arithmetic";
}

function drawIn(parent, tag, attributes = {}, text = "") {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  if (text) shape.textContent = text;
  return shape;
}

const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = `${FONTS[font]} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function withoutMiddle(text, limit) {
  const letters = [...text];
  const head = Math.floor(limit / 3);
  return letters.length <= limit
    ? text
    : `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - limit).join("")}`;
}

// The end of a path says the most, but its last part is often only the operator.
// TFLite joins the names of fused nodes with semicolons.
function shortName(name, limit) {
  if ([...name].length <= limit) return name;
  const parts = name.split(";")[0].split("/");
  let kept = parts.splice(-2).join("/");
  if ([...kept].length > limit && kept.indexOf("/") < limit - 4 && kept.includes("/"))
    return `${[...kept].slice(0, limit - 1).join("")}…`;
  while (parts.length > 0 && parts.at(-1).length + kept.length + 3 <= limit) kept = `${parts.pop()}/${kept}`;
  return withoutMiddle(parts.length > 0 ? `…/${kept}` : kept, limit);
}

// A name without the modules whose frames are around it.
function localName(box) {
  let name = box.name;
  for (const part of lineage(box.parent)
    .filter((group) => group.kind === "module")
    .flatMap((group) => group.title.split("/"))) {
    const rest = name.replace(/^[/.]/, "");
    if (rest.startsWith(part) && /^[/.]./.test(rest.slice(part.length))) name = rest.slice(part.length + 1);
  }
  return name;
}

function weightLine({ role, summary }) {
  if (summary.size === 1 && summary.first.length === 1) return [role, `= ${summary.first[0]}`];
  const isShortList = summary.size <= 4 && /^int64\[\d\]$/.test(summary.type);
  return [role, isShortList ? `= [${summary.first}]` : summary.type];
}

function tally(texts) {
  return [...groupBy(texts, (text) => text)].map(([text, all]) => [text, all.length]).sort((a, b) => b[1] - a[1]);
}

// What a box or a folded group says below its title. Each line is a strong part and a plain part.
function linesOf(item) {
  if (item.kind === "ends") return [["", counted(item.boxes.length, item.boxes[0].kind)]];
  if (item.children) {
    const operators = tally(item.boxes.map((box) => box.title));
    const leading = operators.filter(([title]) => ["layer", "attention"].includes(familyOf(title)));
    const commonest = (leading.length > 0 ? leading : operators)
      .slice(0, 2)
      .map(([title, count]) => `${count} ${withoutFormat(title)}`);
    const troubles = tally(item.boxes.map((box) => box.change || (isProblem(box) && box.kind)).filter(Boolean));
    return [
      [counted(item.boxes.length, "node"), withoutMiddle(commonest.join(", "), LONGEST_LINE)],
      ...troubles.map(([what, count]) => [`${count} ${what}`, ""]),
    ];
  }
  if (isEnd(item)) return [];
  const lines = item.weights
    .slice(0, MOST_WEIGHT_LINES)
    .map(weightLine)
    .map((line) => line.map((part) => withoutMiddle(part, LONGEST_LINE)));
  if (item.weights.length > MOST_WEIGHT_LINES) lines.push(["", `and ${item.weights.length - MOST_WEIGHT_LINES} more`]);
  return lines;
}

const isProblem = (box) => box.kind === "faulty" || box.kind === "unknown";

// Decides what an item says, and with that its size.
function measure(item) {
  const title = shortName(item.kind === "operation" ? withoutFormat(item.title) : item.title, LONGEST_TITLE);
  const mark = item.children ? (item.isOpen ? "▾" : "▸") : MARKS[item.change];
  item.heading = mark ? `${mark} ${title}` : title;
  item.titleWidth = textWidth(item.heading, "title") + 2 * PADDING;
  if (item.isOpen) return item.children.forEach(measure);
  item.caption = item.children || isEnd(item) ? "" : shortName(localName(item), LONGEST_LINE);
  item.lines = linesOf(item);
  const widths = item.lines.map((line) => 1.08 * textWidth(line.join(" "), "line"));
  item.width = Math.ceil(
    Math.max(
      item.titleWidth,
      2 * PADDING +
        greatest([...widths, textWidth(item.caption, "line"), textWidth(item.activation ?? "", "title")], 40),
    ),
  );
  const lineCount = item.lines.length + (item.caption ? 1 : 0);
  item.height = BAND + (lineCount > 0 ? lineCount * LINE + 5 : 0) + (item.activation ? BAND - 3 : 0);
}

// The edges that leave an item start at one point, and have one label.
function labelEdges(edges) {
  for (const edge of edges) edge.from.label = "";
  for (const [from, leaving] of groupBy(edges, (edge) => edge.from)) {
    const labels = [...new Set(leaving.flatMap((edge) => edge.arrows.map((arrow) => arrow.label)))];
    from.label = withoutMiddle(labels[0], LONGEST_LABEL) + (labels.length > 1 ? ` +${labels.length - 1}` : "");
    from.labelWidth = textWidth(from.label, "label") + 5 - CELL_GAP / 2;
  }
}

// A strip across a box, whose corners are round at its top or at its bottom.
function band(width, y, height, isTop) {
  const [r, d] = [5, isTop ? 1 : -1];
  const edge = isTop ? y : y + height;
  return `M0,${edge + d * height} V${edge + d * r} Q0,${edge} ${r},${edge} H${width - r} Q${width},${edge} ${width},${edge + d * r} V${edge + d * height} Z`;
}

function classesOf(item) {
  if (!item.children) return ["node", item.kind, item.change, item.kind === "operation" && familyOf(item.title)];
  const changes = new Set(item.boxes.map((box) => box.change));
  const change = changes.size === 1 ? item.boxes[0].change : "changed";
  return item.isOpen ? ["frame"] : ["fold", item.kind, change, item.boxes.some(isProblem) && "troubled"];
}

function drawItem(layer, item) {
  const { x, y, width, height } = item.bounds;
  const shape = drawIn(layer, "g", {
    class: classesOf(item).filter(Boolean).join(" "),
    transform: `translate(${x} ${y})`,
  });
  if (!item.children) shape.id = `n${item.index}`;
  if (item.kind === "repeat" && !item.isOpen)
    drawIn(shape, "rect", { class: "body stack", x: -4, y: 4, width, height, rx: 5 });
  drawIn(shape, "rect", { class: "body", width, height, rx: isEnd(item) ? 10 : 5 });
  if (!isEnd(item)) drawIn(shape, "path", { class: "head", d: band(width, 0, BAND, true) });
  drawIn(shape, "text", { class: "title", x: isEnd(item) ? width / 2 : PADDING, y: 14 }, item.heading);
  if (item.isOpen) return shape;

  let baseline = BAND;
  if (item.caption) drawIn(shape, "text", { class: "name", x: PADDING, y: (baseline += LINE) }, item.caption);
  for (const [strong, plain] of item.lines) {
    const line = drawIn(shape, "text", { class: "line", x: PADDING, y: (baseline += LINE) });
    drawIn(line, "tspan", {}, strong);
    line.append(strong ? ` ${plain}` : plain);
  }
  if (item.activation) {
    drawIn(shape, "path", { class: "foot", d: band(width, height - BAND + 3, BAND - 3, false) });
    drawIn(shape, "text", { class: "fused", x: PADDING, y: height - 5 }, withoutMiddle(item.activation, LONGEST_TITLE));
  }
  drawIn(shape, "rect", { class: "outline", width, height, rx: isEnd(item) ? 10 : 5 });
  return shape;
}

// Spreads the edges that enter an item along its top, in the order in which they come.
function aimEdges(edges) {
  for (const [{ bounds }, entering] of groupBy(edges, (edge) => edge.to)) {
    entering.sort((a, b) => a.stretches.at(-1).x - b.stretches.at(-1).x);
    const step = entering.length > MOST_SEPARATE_TIPS ? 0 : Math.min(22, bounds.width / (entering.length + 1));
    entering.forEach((edge, k) => {
      edge.tip = { x: bounds.x + bounds.width / 2 + step * (k - (entering.length - 1) / 2), y: bounds.y };
    });
  }
}

function drawEdge(layer, edge) {
  const { x, y } = edge.tip;
  const stretches = [...edge.stretches, { x, top: y - 6, bottom: y - 5 }];
  const course = stretches.map(({ x, top, bottom }, k) => {
    const last = stretches[k - 1];
    const middle = last && (last.bottom + top) / 2;
    return `${last ? `C${last.x},${middle} ${x},${middle} ` : "M"}${x},${top} V${bottom}`;
  });
  const change = edge.arrows.every((arrow) => arrow.change === edge.arrows[0].change) ? edge.arrows[0].change : "";
  const shape = drawIn(layer, "g", { class: `edge ${change}` });
  drawIn(shape, "path", { d: course.join(" ") });
  drawIn(shape, "polygon", { points: `${x - 3},${y - 6} ${x + 3},${y - 6} ${x},${y}` });
  const [left, right] = [
    -greatest(
      stretches.map((s) => -s.x),
      -Infinity,
    ),
    greatest(
      stretches.map((s) => s.x),
      -Infinity,
    ),
  ];
  edge.bounds = { x: left, y: stretches[0].top, width: right - left, height: y - stretches[0].top };
  return shape;
}

function drawLabel(layer, { bounds, label, labelWidth }) {
  const [x, y] = [bounds.x + bounds.width / 2 + 5, bounds.y + bounds.height + 2];
  const shape = drawIn(layer, "text", { class: "label", x, y: y + 10 }, label);
  return { shape, bounds: { x, y, width: labelWidth + CELL_GAP, height: LINE } };
}

// An edge that has no route swings out to the right.
function drawUnrouted(layer, { from, to }) {
  const side = ({ x, y, width, height }) => [x + width, y + height / 2];
  const [[x1, y1], [x2, y2]] = [side(from.bounds), side(to.bounds)];
  drawIn(layer, "path", { class: "long-arrow", d: `M${x1},${y1} C${x1 + 300},${y1} ${x2 + 300},${y2} ${x2},${y2}` });
}

// The measures by which boxes are coloured, and the panel that describes an item.

const MOST_NEIGHBOURS = 200;
const LONGEST_UNFOLDED = 160;
const LONGEST_VALUE_NAME = 80;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// JSON has strings for the numbers that are not finite.
const digits = (number) =>
  Number.isInteger(Number(number)) && Math.abs(number) < 1e15
    ? String(number)
    : String(Number(Number(number).toPrecision(4)));
const whole = (number) => Math.round(number).toLocaleString("en");

function bytes(count) {
  const unit = Math.min(6, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return unit === 0 ? `${count} B` : `${(count / 1000 ** unit).toFixed(1)} ${" kMGTPE"[unit]}B`;
}

// `of` gives the amount of a box or a group, or null if it is unknown.
const summed = (key, title, format) => ({
  key,
  title,
  format,
  of: (item) =>
    item.boxes.every((box) => box[key][0] === null)
      ? null
      : item.boxes.reduce((sum, box) => sum + Number(box[key][0]), 0),
});
const COSTS = [
  summed("work", "multiply-adds", whole),
  summed("memory", "activation memory", bytes),
  summed("parameters", "parameters", whole),
];
const WIDTH = {
  key: "width",
  title: "width of bounds",
  format: digits,
  isLogarithmic: true,
  of(item) {
    const widths = item.boxes.flatMap((box) => box.ranges.map((range) => Number(range.widest)));
    return widths.length > 0 ? greatest(widths) : null;
  },
};

const isEstimated = (cost, item) => item.boxes.some((box) => box[cost.key][1]);

// A long text shows its start until it is clicked.
function definition(text) {
  const entry = element("dd", "", text.length > LONGEST_UNFOLDED ? "clipped" : "");
  entry.append(text);
  entry.onclick = () => entry.classList.remove("clipped");
  return entry;
}

function definitions(lines) {
  const list = element("dl");
  for (const [label, text] of lines) list.append(element("dt", label), definition(text));
  return list;
}

const section = (title, lines) => (lines.length > 0 ? [element("h3", title), definitions(lines)] : []);

function histogram({ histogram: counts, binWidth, least, greatest: most }) {
  const figure = element("figure");
  const plot = drawIn(figure, "svg", {
    class: "histogram",
    viewBox: `0 0 ${counts.length} 40`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Histogram",
  });
  const tallest = greatest(counts);
  counts.forEach((count, bin) => {
    // An outlier stays visible.
    const height = count === 0 ? 0 : Math.max(1, (40 * count) / tallest);
    const bar = drawIn(plot, "rect", { x: bin + 0.05, y: 40 - height, width: 0.9, height });
    drawIn(bar, "title", {}, `${whole(count)} from ${digits(least + bin * binWidth)}`);
  });
  figure.appendChild(element("figcaption")).append(element("span", digits(least)), element("span", digits(most)));
  return figure;
}

function weightSection({ role, name, summary }) {
  const { type, size, first, least, zeros, notFinite } = summary;
  const lines = [
    ["name", name],
    ["type", type],
  ];
  if (least !== undefined && size > 1) {
    lines.push(["range", `${digits(least)} to ${digits(summary.greatest)}, mean ${digits(summary.mean)}`]);
  }
  if (zeros > 0 && size > first.length) lines.push(["zeros", `${whole(zeros)} (${digits((100 * zeros) / size)}%)`]);
  if (notFinite > 0) lines.push(["not finite", whole(notFinite)]);
  if (first.length > 0)
    lines.push(size > first.length ? ["first values", `${first.join(", ")}, …`] : ["values", first.join(", ")]);
  return [...section(`Weight: ${role}`, lines), ...(summary.histogram ? [histogram(summary)] : [])];
}

function costLines(item, root) {
  return COSTS.filter((cost) => cost.of(item) > 0).map((cost) => {
    const amount = `${cost.format(cost.of(item))} (${((100 * cost.of(item)) / cost.of(root)).toFixed(1)}%)`;
    if (!isEstimated(cost, item)) return [cost.title, amount];
    const formula = item.children ? "" : `${item[cost.key][1]}\n`;
    return [cost.title, `${formula}${amount} with open sizes at ${model.assumedSize}`];
  });
}

function neighbourLines(box, goTo) {
  const neighbours = [
    ...box.incoming.map(({ from }) => ["fed by", from]),
    ...box.outgoing.map(({ to }) => ["feeds", to]),
  ];
  const lines = neighbours.slice(0, MOST_NEIGHBOURS).map(([label, other]) => {
    const link = element(
      "button",
      `${other.title} ${isEnd(other) ? other.name : shortName(other.name, LONGEST_LABEL)}`,
    );
    link.onclick = () => goTo(other);
    return [label, link];
  });
  if (neighbours.length > lines.length) lines.push(["", `and ${neighbours.length - lines.length} more`]);
  return lines;
}

// A list of numbers may then wrap between them.
const breakable = (text) => (/^\[[\d.e+\-,]*\]$/.test(text) ? text.replaceAll(",", ", ") : text);

// Of "name: type". A long name would hide the type.
const withShortName = (text) => text.replace(/^.*(?=: )/, (name) => shortName(name, LONGEST_VALUE_NAME));

function describeBox(box, root, goTo) {
  const remark = [box.change, box.note].filter(Boolean).join("\n");
  return [
    element("h2", box.title),
    element("p", box.name),
    ...(remark ? [element("pre", remark, `note ${box.change}`)] : []),
    ...box.diagnostics.map(([severity, message]) => element("pre", `${severity}: ${message}`, severity)),
    ...section(
      "Attributes",
      box.attributes.map(([name, text]) => [name, breakable(text)]),
    ),
    ...section(
      "Values",
      [...box.operands, ...box.results].map(([role, text]) => [role, withShortName(text)]),
    ),
    ...section(
      "Bounds over the region",
      box.ranges.flatMap(({ lower, upper, widest }) => [
        ["range", `${lower} to ${upper}`],
        ["widest", digits(widest)],
      ]),
    ),
    ...section("Cost", costLines(box, root)),
    ...box.weights.flatMap(weightSection),
    ...section("Neighbours", neighbourLines(box, goTo)),
  ];
}

function describeGroup(group, root) {
  const path = lineage(group)
    .slice(1)
    .map((item) => item.title)
    .join(" › ");
  const widest = WIDTH.of(group);
  const members =
    group.kind === "ends"
      ? section(
          "Values",
          group.boxes.map((box) => [box.title, box.name]),
        )
      : section(
          "Operators",
          tally(group.boxes.map((box) => box.title)).map(([title, count]) => [title, whole(count)]),
        );
  return [
    element("h2", group.title),
    element("p", path),
    ...section("Cost", costLines(group, root)),
    ...section("Bounds over the region", widest === null ? [] : [["widest", digits(widest)]]),
    ...members,
  ];
}

function describeModel() {
  return [
    ...model.summary.split("\n").map((line) => element("pre", `${line}\n`, "summary")),
    ...model.diagnostics.map((line) => element("pre", line, line.split(":")[0])),
  ];
}

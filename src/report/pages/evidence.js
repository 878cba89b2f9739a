"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const answer = data.answer;
const main = document.querySelector("main");
const mostRows = 200;

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function draw(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

const format = value => String(Number(Number(value).toPrecision(6)));
const least = values => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = values => values.reduce((a, b) => Math.max(a, b), -Infinity);

// The first column is text, and the others are numbers.
function addTable(headings, rows) {
  const table = add(main, "table");
  const addRow = (cells, tag, className = "") => {
    const row = add(table, "tr", className);
    cells.forEach((cell, column) => add(row, tag, column > 0 && headings ? "number" : "", cell));
  };
  if (headings) addRow(headings, "th");
  for (const row of rows.slice(0, mostRows)) addRow(row.cells ?? row, "td", row.moved ? "moved" : "");
  if (rows.length > mostRows) add(main, "p", "faint", `${rows.length - mostRows} more are in the JSON.`);
}

function addPicture(parent, caption, values, low, high) {
  const { height, width, channels, channels_first: first } = data.picture;
  const figure = add(parent, "figure");
  const context = Object.assign(add(figure, "canvas"), { height, width }).getContext("2d");
  const image = context.createImageData(width, height);
  for (let pixel = 0; pixel < height * width; ++pixel) {
    for (let colour = 0; colour < 3; ++colour) {
      const channel = colour % channels;
      const value = values[first ? channel * height * width + pixel : pixel * channels + channel];
      image.data[4 * pixel + colour] = (255 * (value - low)) / (high - low || 1);
    }
    image.data[4 * pixel + 3] = 255;
  }
  context.putImageData(image, 0, 0);
  add(figure, "figcaption", "", caption);
}

function addPictures(name) {
  const pictures = add(main, "div", "pictures");
  const both = data.original.concat(data.inputs);
  const [low, high] = [least(both), most(both)];
  addPicture(pictures, data.has_point ? "The original" : "The centre of the region", data.original, low, high);
  if (data.inputs.length === 0) return;
  addPicture(pictures, name, data.inputs, low, high);
  const changes = data.inputs.map((value, i) => value - data.original[i]);
  const reach = most(changes.map(Math.abs)) || 1;
  addPicture(pictures, `The difference, up to ±${format(reach)}`, changes, -reach, reach);
}

function addFeatures(name) {
  const hasInputs = data.inputs.length > 0;
  const rows = data.input_names.map((feature, i) => {
    const change = data.inputs[i] - data.original[i];
    const moved = data.has_point && Math.abs(change) > 2 ** -23 * Math.abs(data.original[i]);
    const cells = [feature, ...data.ranges[i].map(format)];
    if (data.has_point) cells.push(format(data.original[i]));
    if (hasInputs) cells.push(format(data.inputs[i]));
    if (hasInputs && data.has_point) cells.push(moved ? (change > 0 ? "+" : "") + format(change) : "");
    return { cells, moved };
  });
  const further = [data.has_point && "Original", hasInputs && name, hasInputs && data.has_point && "Change"];
  addTable(["Input", "From", "To", ...further.filter(Boolean)], rows);
}

function addMap() {
  const { axes, tiles, has_more_axes: hasMore } = data.map;
  const [left, top, width, height] = [80, 10, 460, axes.length > 1 ? 320 : 40];
  add(main, "h2", "", "The region");
  const svg = draw(main, "svg", { viewBox: `0 0 560 ${height + 55}`, role: "img" });
  const share = (axis, value) => {
    const [low, high] = data.ranges[axes[axis]];
    return (value - low) / (high - low);
  };
  const x = value => left + width * share(0, value);
  const y = value => top + height * (1 - share(1, value));
  for (const { ranges, verdict } of tiles) {
    const [upper, lower] = ranges[1] ? [y(ranges[1][1]), y(ranges[1][0])] : [top, top + height];
    const [from, to] = ranges[0].map(x);
    draw(svg, "rect", { class: verdict, x: from, y: upper, width: to - from, height: lower - upper });
  }
  if (data.inputs.length > 0) {
    const cy = axes.length > 1 ? y(data.inputs[axes[1]]) : top + height / 2;
    draw(svg, "circle", { cx: x(data.inputs[axes[0]]), cy, r: 5 });
  }
  const label = (at, anchor, text) => draw(svg, "text", { x: at[0], y: at[1], "text-anchor": anchor }, text);
  const [horizontal, vertical] = axes.map(axis => [data.input_names[axis], ...data.ranges[axis].map(format)]);
  label([left + width / 2, top + height + 34], "middle", horizontal[0]);
  label([left, top + height + 16], "start", horizontal[1]);
  label([left + width, top + height + 16], "end", horizontal[2]);
  if (vertical) {
    label([0, 0], "middle", vertical[0]).setAttribute("transform", `translate(40 ${top + height / 2}) rotate(-90)`);
    label([left - 6, top + height], "end", vertical[1]);
    label([left - 6, top + 10], "end", vertical[2]);
  }
  const others = hasMore ? " Each tile holds the whole ranges of the other inputs." : "";
  add(main, "p", "faint", `Green tiles are proved, red ones hold a counterexample, and grey ones are open.${others}`);
}

const headlines = { sat: "Counterexample", unsat: "Proved", unknown: "Undecided", "timed-out": "Out of time" };
document.title = `${headlines[answer.verdict]} (${answer.verdict})`;
Object.assign(document.querySelector("h1"), { textContent: document.title, className: answer.verdict });
document.getElementById("question").textContent = answer.question;
for (const line of data.explanation.trim().split("\n")) add(main, "p", "", line);

if (data.original) {
  const name = answer.witness ? "The counterexample" : answer.suspect ? "The suspect" : "The closest input";
  add(main, "h2", "", data.inputs.length > 0 ? name : "The inputs");
  if (answer.change) add(main, "p", "", `${answer.change[0].toUpperCase()}${answer.change.slice(1)}.`);
  (data.picture ? addPictures : addFeatures)(name);
  if (data.outputs.length > 0) {
    add(main, "h2", "", "Its outputs");
    addTable(["Output", "Value"], data.outputs.map((value, i) => [data.output_names[i], format(value)]));
  }
  if (data.map) addMap();
}

add(main, "h2", "", "What this is about");
addTable(null, [
  ...answer.files.map(file => [file.path, file.sha256 ? `SHA-256 ${file.sha256}` : "not a regular file"]),
  ["Arithmetic", answer.arithmetic],
  ["Runtimes", answer.runtimes.join(", ")],
  ["Version of nir", answer.nir],
]);

"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function format(value) {
  if (value === Infinity) return "∞";
  if (value === 0 || Number.isNaN(value)) return String(value);
  return value >= 1e-3 && value < 1e5 ? String(Number(value.toPrecision(3))) : value.toExponential(2);
}

// The scale runs over whole powers of ten. Zero and infinity have no place on it, and show only as numbers.
const layers = data.layers.map(layer => ({ ...layer, values: layer.values.map(Number) }));
const drawable = value => value > 0 && Number.isFinite(value);
const exponents = layers.flatMap(layer => layer.values.filter(drawable).map(Math.log10));
const lowest = Math.floor(exponents.reduce((a, b) => Math.min(a, b), exponents[0] ?? 0));
const highest = Math.ceil(exponents.reduce((a, b) => Math.max(a, b), lowest + 1));
const stride = Math.ceil((highest - lowest) / 8);
const ticks = Array.from({ length: Math.floor((highest - lowest) / stride) + 1 }, (_, i) => lowest + i * stride);
const share = exponent => (exponent - lowest) / (highest - lowest);

function place(plot, className, exponent, text) {
  const element = add(plot, "span", className, text);
  element.style.setProperty("--at", share(exponent));
  return element;
}

function addHeading(row) {
  add(row, "th", "", "value");
  const plot = add(row, "th", "plot");
  for (const tick of ticks) place(plot, "tick", tick, Math.abs(tick) < 4 ? Number(`1e${tick}`) : `1e${tick}`);
  data.series.forEach((name, series) => {
    const cell = add(row, "th", "number");
    add(cell, "span", `mark series${series}`);
    cell.append(name);
  });
  add(row, "th");
}

function addLayer(row, layer) {
  add(add(row, "td", "name", layer.name), "span", "", layer.detail);
  const plot = add(row, "td", "plot");
  for (const tick of ticks) place(plot, "rule", tick);
  const own = layer.values.filter(drawable).map(Math.log10);
  if (own.length > 1) {
    const [first, last] = [Math.min(...own), Math.max(...own)];
    place(plot, "span", first).style.setProperty("--length", share(last) - share(first));
  }
  for (const [series, value] of [...layer.values.entries()].reverse()) {
    if (drawable(value)) place(plot, `mark series${series}`, Math.log10(value)).title = data.series[series];
  }
  for (const value of layer.values) add(row, "td", "number", format(value));
  add(row, "td", layer.warns ? "note warns" : "note", layer.note);
}

document.title = document.querySelector("h1").textContent = data.title;
for (const text of data.paragraphs) add(document.querySelector("header"), "p", "", text);
addHeading(document.querySelector("thead tr"));
for (const layer of layers) addLayer(add(document.querySelector("tbody"), "tr"), layer);

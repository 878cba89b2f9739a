"use strict";

const { statuses, models, notice, unfinished, ...blockers } = JSON.parse(document.getElementById("data").textContent);
const ROWS_AT_A_TIME = 300;
const view = { filter: null, column: 0, descending: true, rows: ROWS_AT_A_TIME };

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

// Strings among the children become text nodes, so nothing from a model is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

const opsetNames = (model) => model.opsets.map(([domain, version]) => `${domain || "ai.onnx"} ${version}`);
const mainOpset = (model) => model.opsets.find(([domain]) => !domain)?.[1] ?? 0;
const nodeCount = (model) => model.operators.reduce((sum, [, nodes]) => sum + nodes, 0);
const hasWarnings = (model) => model.findings.some((finding) => finding.severity === "warning");
const wasRead = (model) => model.opsets.length > 0;

// The folder that holds every model is named once, in the heading.
const folder = models.reduce((common, { path }) => {
  while (!path.startsWith(common)) common = common.replace(/[^/]*\/$/, "");
  return common;
}, models[0]?.path.replace(/[^/]*$/, "") ?? "").replace(/^\/$/, "");

// A line may break after each slash.
function pathText({ path }) {
  return element("span", {}, ...path.slice(folder.length).split(/(?<=\/)/).flatMap((part) => [part, element("wbr")]));
}

function firstFinding({ findings, path }) {
  if (!findings.length) return "";
  const text = findings[0].text.replace(`"${path}"`, "it");
  const more = findings.length > 1 ? ` (+${findings.length - 1})` : "";
  return element("div", {}, element("span", { className: findings[0].severity }, findings[0].code), `${more} ${text}`);
}

function numberColumn(title, key) {
  return { title, key, className: "number", cell: (model) => (wasRead(model) ? grouped(key(model)) : "") };
}

const columns = [
  {
    title: "Status",
    key: (model) => statuses.indexOf(model.status) + (hasWarnings(model) ? 0.5 : 0),
    cell: (model) => element("span", { className: model.status }, model.status),
  },
  { title: "Model", className: "path", key: (model) => model.path, cell: pathText },
  { title: "Findings", className: "finding", key: (model) => model.findings.length, cell: firstFinding },
  { title: "Opset", className: "number", key: mainOpset, cell: (model) => mainOpset(model) || "" },
  numberColumn("Nodes", nodeCount),
  numberColumn("Parameters", (model) => model.parameters),
  { title: "Verifiable", key: (model) => model.verifiable, cell: (model) => (model.verifiable ? "yes" : "no") },
];

function detailsRow(model) {
  const cell = element("td", { colSpan: columns.length });
  for (const { severity, text, code } of model.findings) {
    const label = element("span", { className: severity }, severity);
    cell.append(element("p", {}, label, `: ${text} `, element("span", { className: "faint" }, `[${code}]`)));
  }
  const facts = {
    "Test data": model.replayed ? [`reproduces ${counted(model.replayed, "set")}`] : [],
    Opsets: opsetNames(model),
    Operators: model.operators.map(([name, nodes]) => `${name} × ${nodes}`),
    "Kept from running by": model.running,
    "Kept from being verified by": model.verifying,
  };
  for (const [title, items] of Object.entries(facts)) {
    if (items.length) cell.append(element("p", {}, element("span", { className: "faint" }, `${title}: `), items.join(", ")));
  }
  return element("tr", { className: "details" }, cell);
}

function modelRow(model) {
  const cells = columns.map(({ className = "", cell }) => element("td", { className }, cell(model)));
  const row = element("tr", { className: "model", tabIndex: 0 }, ...cells);
  row.onclick = () => (row.nextSibling?.className === "details" ? row.nextSibling.remove() : row.after(detailsRow(model)));
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function searchedText(model) {
  const findings = model.findings.map(({ code, text }) => `${code} ${text}`);
  return (model.searched ??= [model.path, model.status, findings, model.operators.map(([name]) => name)].join(" ").toLowerCase());
}

function chosenModels() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const { key } = columns[view.column];
  const sign = view.descending ? -1 : 1;
  return models
    .filter((model) => (view.filter?.holds(model) ?? true) && words.every((word) => searchedText(model).includes(word)))
    .sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
}

function show(changes) {
  Object.assign(view, { rows: ROWS_AT_A_TIME }, changes);
  const chosen = chosenModels();
  byId("models").tBodies[0].replaceChildren(...chosen.slice(0, view.rows).map(modelRow));
  byId("found").textContent = chosen.length < models.length ? `${grouped(chosen.length)} of ${grouped(models.length)}` : "";
  Object.assign(byId("more"), { hidden: chosen.length <= view.rows, textContent: `Show more (${grouped(chosen.length - view.rows)} left)` });
  Object.assign(byId("clear"), { hidden: !view.filter, textContent: `${view.filter?.name} ✕` });
  for (const button of byId("counts").children) button.ariaPressed = button.filter === view.filter;
  for (const heading of byId("models").tHead.rows[0].cells) {
    heading.ariaSort = heading.cellIndex === view.column ? (view.descending ? "descending" : "ascending") : null;
  }
}

function filterButton(filter, properties, ...children) {
  const onclick = () => show({ filter: view.filter === filter ? null : filter });
  return element("button", { filter, onclick, ...properties }, ...children);
}

function addCount(name, className, holds) {
  const count = models.filter(holds).length;
  byId("counts").append(filterButton({ name, holds }, { className, disabled: !count }, element("b", {}, grouped(count)), name));
}

// For each name: how many models have it, and the sum of its amounts. The most widespread comes first.
function tally(amountsOf) {
  const rows = new Map();
  for (const model of models) {
    for (const [name, amount] of amountsOf(model)) {
      const { models = 0, extra = 0 } = rows.get(name) ?? {};
      rows.set(name, { name, models: models + 1, extra: extra + amount });
    }
  }
  return [...rows.values()].sort((a, b) => b.models - a.models || a.name.localeCompare(b.name));
}

function addRanking(id, rows, extraTitle, namesOf) {
  if (!rows.length) return byId(id).append(element("p", { className: "faint" }, "None"));
  const numbers = (tag, ...texts) => texts.slice(0, extraTitle ? 2 : 1).map((text) => element(tag, { className: "number" }, text));
  const body = element("tbody");
  for (const { name, models, extra } of rows) {
    const bar = element("td", {}, filterButton({ name, holds: (model) => namesOf(model).includes(name) }, {}, name));
    bar.style.setProperty("--share", `${(100 * models) / rows[0].models}%`);
    body.append(element("tr", {}, bar, ...numbers("td", grouped(models), grouped(extra))));
  }
  const head = element("thead", {}, element("tr", {}, element("th"), ...numbers("th", "models", extraTitle)));
  byId(id).append(element("div", { className: "scroll" }, element("table", {}, head, body)));
}

const codesOf = (model) => [...new Set(model.findings.map((finding) => finding.code))];
const eachOnce = (namesOf) => (model) => namesOf(model).map((name) => [name, 1]);

byId("total").textContent = counted(models.length, "model") + (folder && ` in ${folder}`);
if (notice) {
  const files = element("pre", {}, unfinished.join("\n"));
  byId("counts").before(element("details", { id: "notice" }, element("summary", { className: "error" }, notice), files));
}
for (const status of statuses) addCount(status, status, (model) => model.status === status);
addCount("with warnings", "warning", hasWarnings);
addCount("verifiable", "note", (model) => model.verifiable);

for (const id of ["running", "verifying"]) addRanking(id, blockers[id], "sole cause", (model) => model[id]);
addRanking("codes", tally(eachOnce(codesOf)), null, codesOf);
addRanking("operators", tally((model) => model.operators), "nodes", (model) => model.operators.map(([name]) => name));
addRanking("opsets", tally(eachOnce(opsetNames)), null, opsetNames);

columns.forEach(({ title, className = "" }, column) => {
  const onclick = () => show({ column, descending: column === view.column ? !view.descending : title !== "Model" });
  byId("models").tHead.rows[0].append(element("th", { className }, element("button", { onclick }, title)));
});
byId("search").oninput = () => show();
byId("clear").onclick = () => show({ filter: null });
byId("more").onclick = () => show({ rows: 2 * view.rows });
show();
document.title = "nir check";

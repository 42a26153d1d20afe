// The live plots: which signals, over what time, and their frames.
import { ask, brief, byId, element, referencesOf, unitOf } from "./common.js";
import { Chart, palette } from "./chart.js";
import { History } from "./history.js";
import { drawTopView, hasTopView } from "./top_view.js";

const mostSignals = 24;
const viewed = ["theta", "alpha", "reference"];

let model = null;
let shown = [];
let charts = [];
let live = new History([]);
let paused = null; // A copy of `live` that stands still.
let span = 8; // Seconds.
let behind = 0; // From the right edge to the latest frame, in seconds.
let pointer = null; // A fraction of the plots' width.

const history = () => paused ?? live;

export function startPlots(rig) {
  const sameRig = JSON.stringify(rig.model) === JSON.stringify(model);
  model = rig.model;
  [live, paused] = [new History([]), null];
  pause(false);
  byId("view").hidden = !hasTopView(model);
  const channels = [...model.outputs, ...model.inputs].map(({ name }) => name);
  show(sameRig ? shown : [...channels.slice(0, 7), ...referencesOf(model).slice(0, 7)]);
}

export function offerSignals(names) {
  const add = byId("add");
  const offered = ["", ...names.filter((name) => !shown.includes(name))];
  const same = String([...add.options].map(({ value }) => value)) === String(offered);
  if (same || (document.activeElement === add && add.options.length > 1)) return;
  add.replaceChildren(...offered.map((name) => new Option(name || "Add a signal…", name)));
}

function show(names) {
  shown = names;
  const kept = [...new Set([...shown, ...viewed])];
  [live, paused] = [live.select(kept), paused?.select(kept) ?? null];
  byId("add").disabled = shown.length >= mostSignals;
  const groups = new Map();
  for (const name of shown) {
    const { base } = unitOf(model, name);
    groups.set(base, [...(groups.get(base) ?? []), name]);
  }
  charts = [...groups.values()].map(chartOf);
  byId("charts").replaceChildren(...charts.map(({ chart }) => chart.figure));
}

function chartOf(names, index) {
  const signals = names.map((name, i) => {
    const colour = palette[(2 * index + i) % palette.length];
    const onclick = () => show(shown.filter((other) => other !== name));
    const label = element("button", { title: "Remove this signal", onclick }, name);
    label.style.color = colour;
    return { name, colour, label };
  });
  const chart = new Chart(...signals.map(({ label }) => label));
  chart.canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.25 : 0.8, chart.fractionAt(event));
  };
  chart.canvas.onpointermove = (event) => {
    const before = pointer;
    pointer = chart.fractionAt(event);
    if (event.buttons !== 1 || before === null) return;
    pause(true);
    behind = Math.max(behind + (pointer - before) * span, 0);
  };
  chart.canvas.onpointerleave = () => (pointer = null);
  return { chart, signals };
}

function pause(wanted) {
  paused = wanted ? (paused ?? live.select(live.names)) : null;
  if (!paused) behind = 0;
  byId("pause").textContent = paused ? "Resume" : "Pause";
}

function zoom(factor, about = 0.5) {
  const before = span;
  const tick = model.sampleTime;
  span = Math.min(Math.max(span * factor, 10 * tick), History.capacity * tick);
  if (paused) behind = Math.max(behind + (before - span) * (1 - about), 0);
}

export async function fetchFrames() {
  if (!model) return;
  const target = live;
  const reply = await ask("frames", { after: target.lastTick, signals: target.names });
  target.append(new Float64Array(await reply.arrayBuffer()));
}

// Returns whether there was anything to draw.
export function drawPlots() {
  const frames = history();
  if (frames.length === 0) return false;
  const tick = model.sampleTime;
  const to = frames.lastTick * tick - behind;
  const first = frames.find((to - span) / tick);
  const count = frames.find(to / tick) - first + 1;
  const cursor = pointer === null ? null : to - span * (1 - pointer);
  const row = frames.find((cursor ?? to) / tick);
  const x = (i) => frames.at(first + i, 0) * tick;
  for (const { chart, signals } of charts) {
    const series = signals.map(({ name, colour, label }) => {
      const [column, { unit, scale }] = [frames.column(name), unitOf(model, name)];
      label.textContent = `${name}  ${brief(frames.at(row, column) * scale)} ${unit}`;
      const y = (i) => frames.at(first + i, column) * scale;
      return { colour, count, x, y, longestStep: 1.5 * tick };
    });
    chart.draw(series, to - span, to, { xUnit: " s", cursor });
  }
  if (hasTopView(model)) {
    const values = viewed.map((name) => [name, frames.at(row, frames.column(name))]);
    drawTopView(model, Object.fromEntries(values));
  }
  return true;
}

// Changes whenever the picture would.
export const plotsVersion = () =>
  [history().added, span, behind, pointer, shown, innerWidth, byId("charts").clientHeight,
    byId("degrees").checked].join();

byId("pause").onclick = () => pause(!paused);
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("add").onchange = ({ target }) => {
  if (target.value && !shown.includes(target.value)) show([...shown, target.value]);
  target.value = "";
  target.blur();
};
byId("csv").onclick = () => {
  const text = history().csv(shown, model.sampleTime);
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "scope.csv" }).click();
  URL.revokeObjectURL(href);
};
addEventListener("keydown", (event) => {
  if (event.key !== " " || event.target !== document.body) return;
  event.preventDefault();
  pause(!paused);
});

// The chart node, drawn as SVG.

import { showData } from "./data.js";
import { element } from "./dom.js";
import { text } from "./primitives.js";

/** @typedef {import("./socket.js").Fields} Fields */
/** @typedef {{labels: string[], series: {label: string, values: number[]}[]}} Data */

const WIDTH = 520;
const MARGIN = { left: 48, right: 10, top: 10, bottom: 26 };
const COLOURS = 6;
const MAX_LABELS = 8;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {number} index */
function colour(index) {
  return `series-${index % COLOURS}`;
}

/**
 * Of rows, the first column gives the labels, and each other numeric one a series.
 * @param {Fields} props
 * @returns {Data}
 */
function dataOf(props) {
  /** @type {any[] | undefined} */
  const rows = props.rows ?? (typeof props.data?.[0] === "object" ? props.data : undefined);
  const [first = "", ...others] = Object.keys(rows?.[0] ?? {});
  const numeric = others.filter((key) => Number.isFinite(Number(rows?.[0][key])));
  /** @type {Fields[]} */
  const sets = rows
    ? numeric.map((label) => ({ label, data: rows.map((row) => row[label]) }))
    : (props.datasets ?? [{ label: props.label, data: props.data ?? props.value ?? [] }]);
  const series = sets.map(({ label, data }) => ({ label: text(label), values: [data].flat().map((value) => Number(value) || 0) }));
  const labels = rows?.map((row) => row[first]) ?? props.labels ?? series[0]?.values.map((_, index) => index + 1) ?? [];
  return { labels: labels.map(text), series };
}

/** @param {import("./aup.js").Context} context */
export function drawChart(context) {
  const view = element("div");
  showData(context, (props) => {
    const [data, height, variant] = [dataOf(props), parseFloat(props.height) || 280, props.variant ?? "line"];
    const isRound = ["pie", "doughnut", "gauge"].includes(variant);
    const shapes = isRound ? round(data, variant, height, props.max ?? 100) : plot(data, variant, height);
    const names = isRound && variant !== "gauge" ? data.labels : data.series.map(({ label }) => label).filter(Boolean);
    const legend = element("div", "aup-legend", ...names.map((name, index) => element("span", colour(index), name)));
    const attributes = { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": `${variant} chart of ${names.join(", ")}` };
    const svg = shape("svg", attributes, ...shapes);
    svg.style.maxHeight = `${height * 1.3}px`;
    view.replaceChildren(svg, legend);
  });
  return view;
}

/**
 * Round numbers that span the values and zero.
 * @param {number[]} values
 */
function ticksFor(values) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b), 0), values.reduce((a, b) => Math.max(a, b), 0)];
  const rough = (high - low || 1) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, index) => (first + index) * step);
}

/**
 * @param {Data} data
 * @param {string} variant
 * @param {number} height
 */
function plot({ labels, series }, variant, height) {
  const ticks = ticksFor(series.flatMap(({ values }) => values));
  const [low, high] = [Math.min(...ticks), Math.max(...ticks)];
  const band = (WIDTH - MARGIN.left - MARGIN.right) / (labels.length || 1);
  const x = (/** @type {number} */ index) => MARGIN.left + band * (index + 0.5);
  const y = (/** @type {number} */ value) => MARGIN.top + ((high - value) / (high - low)) * (height - MARGIN.top - MARGIN.bottom);
  const rules = ticks.flatMap((tick) => [
    shape("line", { class: "rule", x1: MARGIN.left, x2: WIDTH - MARGIN.right, y1: y(tick), y2: y(tick) }),
    shape("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, compact.format(tick)),
  ]);
  const every = Math.ceil(labels.length / MAX_LABELS);
  const fits = Math.floor((band * every) / 7);
  const captions = labels.flatMap((label, index) => {
    const short = label.length > fits ? `${label.slice(0, fits - 1)}…` : label;
    return index % every ? [] : [shape("text", { x: x(index), y: height - 6, "text-anchor": "middle" }, short)];
  });
  const hasBars = variant === "bar" || variant === "histogram";
  const width = (band * (variant === "bar" ? 0.7 : 0.98)) / series.length;
  const marks = series.map(({ values }, number) => {
    const group = shape("g", { class: colour(number) });
    const points = values.map((value, index) => `${x(index)},${y(value)}`).join(" ");
    if (variant === "area") group.append(shape("polygon", { class: "area", points: `${x(0)},${y(0)} ${points} ${x(values.length - 1)},${y(0)}` }));
    if (!hasBars) group.append(shape("polyline", { class: "stroke", "stroke-width": 2, points }));
    values.forEach((value, index) => {
      const title = shape("title", {}, `${labels[index] ?? ""}: ${value}`);
      const bar = { x: x(index) + width * (number - series.length / 2), y: y(Math.max(value, 0)), width, height: Math.abs(y(value) - y(0)) };
      const dot = { cx: x(index), cy: y(value), r: Math.min(3, band / 2) };
      group.append(hasBars ? shape("rect", { class: "mark", rx: 3, ...bar }, title) : shape("circle", { class: "mark", ...dot }, title));
    });
    return group;
  });
  return [...rules, ...captions, ...marks];
}

/**
 * Each slice is one dash of a circle's thick outline.
 * @param {Data} data
 * @param {string} variant
 * @param {number} height
 * @param {number} most What fills a gauge.
 */
function round({ labels, series }, variant, height, most) {
  const values = (series[0]?.values ?? []).slice(0, variant === "gauge" ? 1 : undefined).map((value) => Math.max(value, 0));
  const total = variant === "gauge" ? most : values.reduce((a, b) => a + b, 0) || 1;
  const [cx, cy, outer] = [WIDTH / 2, height / 2, height / 2 - MARGIN.top];
  const thickness = variant === "pie" ? outer : outer / 3;
  const ring = { cx, cy, r: outer - thickness / 2, fill: "none", "stroke-width": thickness, pathLength: total, transform: `rotate(-90 ${cx} ${cy})` };
  let start = 0;
  const slices = values.map((value, index) => {
    const dash = { "stroke-dasharray": `${value} ${total}`, "stroke-dashoffset": -start };
    start += value;
    return shape("circle", { class: `stroke ${colour(index)}`, ...ring, ...dash }, shape("title", {}, `${labels[index] ?? ""}: ${value}`));
  });
  if (variant !== "gauge") return slices;
  return [shape("circle", { class: "rule", ...ring }), ...slices, shape("text", { x: cx, y: cy, "text-anchor": "middle" }, `${start} of ${total}`)];
}

// Lines and marks over time, as SVG.

import { html, svg } from "./dom.js";
import { minute, number, second } from "./words.js";

const TOP = 20;
const BOTTOM = 22;
const LABEL_CHAR_WIDTH = 6.8;
const DAY_MS = 86_400_000;
const SHAPES = {
  buy: "M0 2 l5 9 h-10 z",
  sell: "M0 -2 l5 -9 h-10 z",
  veto: "M-3.5 -3.5 l7 7 M3.5 -3.5 l-7 7",
  refusal: "M-2.5 -2.5 l5 5 M2.5 -2.5 l-5 5",
};

/**
 * `lines` are `{name, style, points: [[ms, value]], stepped}`, with their points in time order.
 * `marks` are `{time, value, shape, title, onclick}`.
 */
export function chart({ label, width, height, lines, marks = [], range = [] }) {
  const points = [...lines.flatMap((line) => line.points), ...marks.map((m) => [m.time, m.value])];
  const [first, last] = extent(
    points.map(([time]) => time),
    30_000,
  );
  const values = [...points.map(([, value]) => value), ...range];
  const [low, high] = extent(values, Math.abs(values[0]) / 100 || 1);
  const levels = roundLevels(low, high, height > 160 ? 5 : 3);
  const right = width - 12 - LABEL_CHAR_WIDTH * Math.max(...levels.map((at) => number(at).length));
  const x = (time) => 6 + ((time - first) / (last - first)) * (right - 12);
  const y = (value) => TOP + ((high - value) / (high - low)) * (height - TOP - BOTTOM - 8);

  const cursor = svg("path", { class: "cursor" });
  const readout = svg("text", { class: "readout", x: 2, y: 11 });
  const onpointermove = ({ offsetX }) => {
    const time = first + Math.min(Math.max((offsetX - 6) / (right - 12), 0), 1) * (last - first);
    cursor.setAttribute("d", `M${x(time)} ${TOP} V${height - BOTTOM}`);
    readout.textContent = [minute(time), ...lines.map((line) => valueAt(line, time))].join("   ");
  };
  return svg(
    "svg",
    { class: "chart", width, height, role: "img", "aria-label": label, onpointermove },
    levels.map((level) => [
      svg("path", { class: level === 0 ? "grid zero" : "grid", d: `M0 ${y(level)} H${right}` }),
      svg("text", { x: right + 6, y: y(level) + 4 }, number(level)),
    ]),
    timeLabels(first, last, right, height - 4, x),
    lines.map((line) => svg("path", { class: `line ${line.style}`, d: pathOf(line, x, y) })),
    cursor,
    marks.map((mark) => markAt(mark, x(mark.time), y(mark.value))),
    readout,
  );
}

export const key = (style, ...label) => html("span", html(`i.key.${style}`), label);

function extent(values, spreadIfFlat) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return low < high ? [low, high] : [low - spreadIfFlat, high + spreadIfFlat];
}

function roundLevels(low, high, about) {
  const rough = (high - low) / about;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const from = Math.ceil(low / step);
  const count = Math.floor(high / step) - from + 1;
  return Array.from({ length: count }, (_, index) => (from + index) * step || 0);
}

function timeLabels(first, last, width, y, x) {
  const gaps = Math.max(1, Math.floor(width / 150));
  const [from, to] =
    last - first > 20 * DAY_MS ? [0, 10] : last - first > 600_000 ? [5, 16] : [11, 19];
  return Array.from({ length: gaps + 1 }, (_, index) => {
    const time = first + ((last - first) * index) / gaps;
    const anchor = index === 0 ? "start" : index === gaps ? "end" : "middle";
    return svg("text", { x: x(time), y, "text-anchor": anchor }, second(time).slice(from, to));
  });
}

function pathOf({ points, stepped }, x, y) {
  const steps = points.map(([time, value], index) => {
    const [across, up] = [x(time).toFixed(1), y(value).toFixed(1)];
    if (index === 0) return `M${across} ${up} h0`;
    return stepped ? `H${across} V${up}` : `L${across} ${up}`;
  });
  return steps.join("");
}

function valueAt({ name, points }, time) {
  const point = points.findLast(([at]) => at <= time);
  return point ? `${name} ${number(point[1])}` : "";
}

const markAt = ({ shape, title, onclick }, x, y) =>
  svg(
    "g",
    { class: `mark ${shape}`, transform: `translate(${x} ${y})`, onclick },
    svg("title", {}, title),
    svg("circle", { r: 8 }),
    svg("path", { d: SHAPES[shape] }),
  );

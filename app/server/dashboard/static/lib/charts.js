// Draws lines and marks over time with Chart.js, in the colours of the page's theme.

import { labelled } from "./coins.js";
import { html } from "./dom.js";
import { minute, number, second } from "./words.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const STEPS = [
  ...[1, 5, 15].flatMap((count) => [count * 1000, count * MINUTE]),
  ...[1, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7, 14].map((days) => days * DAY),
].sort((a, b) => a - b);
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 600];
const LABEL_WIDTH = 90;
const SHAPES = {
  up: { pointStyle: "triangle", pointRadius: 6.5 },
  down: { pointStyle: "triangle", pointRadius: 6.5, pointRotation: 180 },
  cross: { pointStyle: "crossRot", pointRadius: 4, pointBorderWidth: 1.3 },
};

/** Gives round times, where the library's own would be round numbers of milliseconds. */
function roundTimes(first, last, most) {
  const wanted = (last - first) / Math.max(most, 2);
  const step = STEPS.find((each) => each >= wanted);
  const times = [];
  if (step) {
    for (let time = Math.ceil(first / step) * step; time <= last; time += step) times.push(time);
    const [from, to] = step < MINUTE ? [11, 19] : step < DAY ? [5, 16] : [5, 10];
    return times.map((value) => ({ value, text: second(value).slice(from, to) }));
  }
  const months = MONTH_STEPS.find((each) => each * 30 * DAY >= wanted) ?? MONTH_STEPS.at(-1);
  const year = new Date(first).getUTCFullYear();
  for (let month = 0; Date.UTC(year, month) <= last; month += months)
    times.push(Date.UTC(year, month));
  return times
    .filter((time) => time >= first)
    .map((value) => ({ value, text: second(value).slice(0, 7) }));
}

// A mark under the pointer wins over the line that it lies on.
Chart.Interaction.modes.marksFirst = (chart, event, options) => {
  const { modes } = Chart.Interaction;
  const isMark = ({ datasetIndex }) => !chart.data.datasets[datasetIndex].showLine;
  const marks = modes.nearest(chart, event, { ...options, intersect: true }).filter(isMark);
  return marks.length ? marks : modes.nearest(chart, event, { axis: "xy", intersect: false });
};

/**
 * Gives `plot({label, lines, marks, range, until, spell})`, which draws in `box`, or `plot()` to
 * hide it. A line is `{name, colour, points: [[time, value]], stepped}`. Marks come in sets of
 * `{shape, colour, points: [{time, value, title, open}]}`. A colour names a CSS variable.
 */
export function timeChart(box) {
  const canvas = html("canvas", { role: "img" });
  box.append(canvas);
  let chart, shown;

  function colour(name) {
    canvas.style.color = `var(--${name})`;
    return getComputedStyle(canvas).color;
  }

  const lineSet = ({ name, colour: hue, points, stepped }) => ({
    label: name,
    data: points.map(([time, value]) => ({ x: Date.parse(time), y: Number(value) })),
    showLine: true,
    stepped,
    borderColor: colour(hue),
    backgroundColor: colour(hue),
    borderWidth: 1.6,
    pointRadius: points.length > 1 ? 0 : 2,
    pointHitRadius: 0,
    order: 1,
  });
  const markSet = ({ name, shape, colour: hue, points }) => ({
    label: name,
    data: points.map(({ time, value, ...rest }) => ({
      x: Date.parse(time),
      y: Number(value),
      ...rest,
    })),
    ...SHAPES[shape],
    pointHitRadius: 5,
    pointHoverRadius: 8,
    backgroundColor: colour(hue),
    borderColor: colour(shape === "cross" ? hue : "panel"),
  });

  function options({ range = [], until, spell = number }, datasets) {
    const times = datasets.flatMap(({ data }) => data.map(({ x }) => x));
    const [first, last] = [Math.min(...times), Math.max(...times, Date.parse(until) || 0)];
    const margin = (last - first) / 100 || MINUTE;
    const pointed = ([active]) => active && datasets[active.datasetIndex].data[active.index];
    const axis = { border: { display: false }, grid: { color: colour("line"), drawTicks: false } };
    const ticks = { color: colour("quiet"), font: { size: 11 }, padding: 6 };
    return {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "marksFirst" },
      onClick: (_, active) => pointed(active)?.open?.(),
      onHover: (_, active) => (canvas.style.cursor = pointed(active)?.open ? "pointer" : ""),
      scales: {
        x: {
          ...axis,
          min: first - margin,
          max: last + margin,
          afterBuildTicks: (scale) => {
            scale.ticks = roundTimes(
              scale.min,
              scale.max,
              Math.floor(scale.chart.width / LABEL_WIDTH),
            );
          },
          ticks: { ...ticks, maxRotation: 0, callback: (_, index, all) => all[index].text },
        },
        y: {
          ...axis,
          position: "right",
          suggestedMin: range[0],
          suggestedMax: range[1],
          ticks: { ...ticks, maxTicksLimit: 6, callback: number },
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: {
            title: ([item]) => item && `${minute(item.raw.x)} UTC`,
            label: ({ raw, dataset }) =>
              [raw.title ?? `${dataset.label}: ${spell(raw.y)}`].flat().map(labelled),
          },
        },
      },
    };
  }

  function plot(wanted) {
    shown = wanted;
    box.hidden = !wanted;
    if (!wanted) return;
    canvas.setAttribute("aria-label", labelled(wanted.label));
    const datasets = [...(wanted.marks ?? []).map(markSet), ...wanted.lines.map(lineSet)];
    chart ??= new Chart(canvas, { type: "scatter" });
    chart.data.datasets = datasets;
    chart.options = options(wanted, datasets);
    chart.update();
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot(shown));
  box.hidden = true;
  return plot;
}

export const key = (colour, ...label) => html("span", html(`i.key.${colour}`), label);

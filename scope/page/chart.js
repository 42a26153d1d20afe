import { brief, element, freshCanvas } from "./common.js";

export const palette = ["#56b4e9", "#f0b429", "#3ecf8e", "#f07fb4", "#ff8552", "#b39dff"];
const margin = { left: 56, right: 14, top: 6, bottom: 18 };

function roundValues(low, high, most) {
  const rough = (high - low) / Math.max(most, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// The least and greatest value in each pixel, so that no spike is lost and drawing stays cheap.
// The points are x, y, x, y and so on; NaN lifts the pen.
function envelope({ count, x, y, longestStep = Infinity }, pixelOf) {
  const points = [];
  let [start, previous, low, high, rising] = [NaN, NaN, NaN, NaN, true];
  const flush = () => {
    points.push(start, rising ? low : high);
    if (high > low) points.push(start, rising ? high : low);
  };
  for (let i = 0; i < count; ++i) {
    const [position, value] = [x(i), y(i)];
    const [pixel, gap] = [pixelOf(position), position - previous > longestStep];
    previous = position;
    if (gap || Math.floor(pixel) !== Math.floor(start) || Number.isNaN(low + value)) {
      if (!Number.isNaN(low) || !Number.isNaN(points.at(-1))) flush();
      if (gap) points.push(NaN, NaN);
      [start, low, high] = [pixel, value, value];
    } else if (value < low) {
      [low, rising] = [value, false];
    } else if (value > high) {
      [high, rising] = [value, true];
    }
  }
  flush();
  return points;
}

function rangeOf(lines) {
  let [low, high] = [Infinity, -Infinity];
  for (const points of lines) {
    for (let i = 1; i < points.length; i += 2) {
      if (!Number.isFinite(points[i])) continue;
      [low, high] = [Math.min(low, points[i]), Math.max(high, points[i])];
    }
  }
  if (low > high) return [-1, 1];
  const flat = high - low <= 1e-9 * Math.max(Math.abs(high), 1e-3);
  const room = flat ? Math.max(Math.abs(high) / 10, 1) : (high - low) / 12;
  return [low - room, high + room];
}

export class Chart {
  constructor(...legend) {
    this.canvas = element("canvas");
    this.figure = element("figure", {}, element("figcaption", {}, ...legend), this.canvas);
  }

  // How far across the plot a pointer is, from 0 to 1.
  fractionAt({ offsetX }) {
    const across = this.canvas.clientWidth - margin.left - margin.right;
    return Math.min(Math.max((offsetX - margin.left) / across, 0), 1);
  }

  // Each series has a colour, a count, and functions x(i) and y(i).
  draw(series, from, to, { xUnit = "", cursor = null } = {}) {
    const { pen, width, height } = freshCanvas(this.canvas);
    const [across, down] = [width - margin.left - margin.right, height - margin.top - margin.bottom];
    const pixelOf = (x) => margin.left + ((x - from) / (to - from)) * across;
    const lines = series.map((one) => envelope(one, pixelOf));
    const [low, high] = rangeOf(lines);
    const rowOf = (y) => margin.top + ((high - y) / (high - low)) * down;
    const rule = (colour, ...box) => {
      pen.fillStyle = colour;
      pen.fillRect(...box.map(Math.round));
      pen.fillStyle = "#8d9bab";
    };

    pen.textAlign = "right";
    for (const y of roundValues(low, high, down / 22)) {
      rule(y === 0 ? "#3d4b5c" : "#232e3b", margin.left, rowOf(y), across, 1);
      pen.fillText(brief(y, 6), margin.left - 6, rowOf(y) + 4);
    }
    pen.textAlign = "center";
    for (const x of roundValues(from, to, across / 70)) {
      rule("#232e3b", pixelOf(x), margin.top, 1, down);
      pen.fillText(brief(x, 10) + xUnit, pixelOf(x), height - 4);
    }
    if (cursor !== null) rule("#8d9bab", pixelOf(cursor), margin.top, 1, down);

    pen.lineJoin = "bevel";
    lines.forEach((points, index) => {
      pen.beginPath();
      for (let i = 0, drawing = false; i < points.length; i += 2) {
        const known = Number.isFinite(points[i + 1]);
        if (known) pen[drawing ? "lineTo" : "moveTo"](points[i], rowOf(points[i + 1]));
        drawing = known;
      }
      pen.strokeStyle = series[index].colour;
      pen.stroke();
    });
  }
}

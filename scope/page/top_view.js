import { byId, freshCanvas } from "./common.js";
import { palette } from "./chart.js";

// The link and the QUBE both measure theta and alpha. Only the link's alpha is a tip.
export function hasTopView(model) {
  return ["theta", "alpha"].every((name) => model.outputs.some((output) => output.name === name));
}

export function drawTopView(model, { theta, alpha, reference }) {
  const { pen, width, height } = freshCanvas(byId("top-view"));
  const isLink = model.tip === "alpha";
  const reach = height * (isLink ? 0.62 : 0.36);
  // An angle of 0 points up the page, and a positive one is anticlockwise.
  const polar = (radius, angle) => [-radius * Math.sin(angle), -radius * Math.cos(angle)];
  const line = (colour, thickness, points, dashes = []) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: thickness, lineCap: "round" });
    pen.setLineDash(dashes);
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
  };
  const disc = (colour, radius, centre) => {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(...centre, radius, 0, 2 * Math.PI);
    pen.fill();
  };

  pen.translate(width / 2, height * (isLink ? 0.72 : 0.5));
  const { min = -Math.PI, max = Math.PI } = model.outputs.find(({ name }) => name === "theta");
  for (let degrees = -180; degrees < 180; degrees += 10) {
    const angle = (degrees * Math.PI) / 180;
    if (angle < min - 1e-6 || angle > max + 1e-6) continue;
    line("#3d4b5c", 1, [polar(reach + 3, angle), polar(reach + (degrees % 30 ? 7 : 12), angle)]);
  }
  pen.fillStyle = "#222d3a";
  pen.fillRect(-26, -26, 52, 52);
  if (isLink) line(palette[1], 1, [[0, 0], polar(reach + 12, reference)], [4, 4]);

  if (isLink) {
    const bent = Array.from({ length: 17 }, (_, i) => i / 16).map((along) =>
      polar(reach * along, theta + (alpha * along * (3 - along)) / 2),
    );
    line("#3d4b5c", 1, [[0, 0], polar(reach, theta)]);
    line(palette[0], 4, bent);
    disc("#fff", 4, bent.at(-1));
  } else {
    const [x, y] = polar(reach, theta);
    const [dx, dy] = polar(reach * Math.sin(alpha), theta + Math.PI / 2);
    const up = Math.cos(alpha) > 0;
    line(palette[0], 5, [[0, 0], [x, y]]);
    line(up ? palette[2] : "#5d6b7c", 6, [[x, y], [x + dx, y + dy]]);
    disc(up ? palette[2] : "#5d6b7c", 6 + 2 * Math.cos(alpha), [x + dx, y + dy]);
  }
  disc("#8d9bab", 11, [0, 0]);
  pen.resetTransform();
  pen.scale(devicePixelRatio, devicePixelRatio);
  if (!isLink) pen.fillText(Math.cos(alpha) > 0 ? "pendulum up" : "pendulum down", 0, height - 2);
}

"use strict";

// dygraphs takes its labels as HTML.
function asHtml(text) {
  const span = document.createElement("span");
  span.textContent = text;
  return span.innerHTML;
}

const palette = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

for (const figure of document.querySelectorAll("figure[data-rows]")) {
  const { xLabel, logX, series } = JSON.parse(figure.dataset.options);
  const rows = JSON.parse(figure.dataset.rows);
  if (rows.length === 0) continue;
  const [chart, legend] = ["chart", "legend"].map((name) =>
    figure.appendChild(Object.assign(document.createElement("div"), { className: name })),
  );
  const labels = series.map(({ name }) => asHtml(name));
  let colour = 0;
  const styles = series.map(({ dashed }) =>
    dashed
      ? { color: "#55606e", strokePattern: [5, 4], strokeWidth: 1 }
      : { color: palette[colour++ % palette.length], strokeWidth: 1.6 },
  );
  const brief = (value) => String(Number(value.toPrecision(4)));
  new Dygraph(chart, rows, {
    labels: [asHtml(xLabel), ...labels],
    series: Object.fromEntries(labels.map((label, i) => [label, styles[i]])),
    xlabel: asHtml(xLabel),
    legend: "always",
    labelsDiv: legend,
    gridLineColor: "#e6eaee",
    axes: {
      x: { logscale: logX, axisLabelFormatter: brief },
      y: { axisLabelFormatter: brief, valueFormatter: brief, axisLabelWidth: 58 },
    },
  });
}

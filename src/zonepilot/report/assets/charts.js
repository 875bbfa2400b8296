"use strict";
// What all the charts share. The colours are Okabe and Ito's, which colour-blind readers can tell apart.
const DATA = JSON.parse(document.getElementById("data").textContent);
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c"];
const [BLUE, RED, GREEN, PINK, AMBER] = COLOURS;
const DASHES = ["solid", "dash", "dot", "dashdot"];
const PRINT_WIDTH = 700;
const byId = (id) => document.getElementById(id);

// Plotly reads a few HTML tags in any label.
const label = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const short = (text, most = 24) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text);

function draw(id, traces, layout) {
  const shared = {
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2630" },
    hoverlabel: { namelength: -1 },
  };
  return Plotly.react(id, traces, { ...shared, ...layout }, { responsive: true, displayModeBar: false, showTips: false });
}

// Panels, each { title, unit, height, traces, axis }, one above another on one time axis.
function stacked(panels) {
  const gap = 34, room = panels.reduce((sum, panel) => sum + panel.height + gap, 0);
  const layout = {
    height: room + 44,
    margin: { l: 60, r: 150, t: 0, b: 44 },
    hovermode: "x",
    annotations: [],
    xaxis: { type: "date", anchor: panels.length > 1 ? `y${panels.length}` : "y", gridcolor: "#eceff3", hoverformat: "%a %d %b, %H:%M" },
  };
  let top = room;
  const traces = panels.flatMap((panel, index) => {
    const n = index ? index + 1 : "", domain = [(top - gap - panel.height) / room, (top - gap) / room];
    top -= gap + panel.height;
    layout[`yaxis${n}`] = {
      domain, fixedrange: true, automargin: true, gridcolor: "#eceff3", zerolinecolor: "#c5ccd4",
      ticklabelstandoff: 3, title: { text: panel.unit, standoff: 6, font: { size: 12 } }, ...panel.axis,
    };
    layout[`legend${n}`] = { x: 1.01, y: domain[1], yanchor: "top", font: { size: 11 }, tracegroupgap: 0, traceorder: "normal" };
    layout.annotations.push({
      text: `<b>${panel.title}</b>`, xref: "paper", yref: "paper", x: 0, y: domain[1], xanchor: "left", yanchor: "bottom", showarrow: false,
    });
    return panel.traces.map((trace) => {
      const bar = trace.colorbar && { colorbar: { ...trace.colorbar, y: domain[1], yanchor: "top", len: domain[1] - domain[0], ypad: 0 } };
      return { ...trace, ...bar, yaxis: `y${n}`, legend: `legend${n}` };
    });
  });
  return [traces, layout];
}

function line(name, x, y, color, style = {}, rest = {}) {
  return { name: label(short(name, 20)), x, y, mode: x.length > 1 ? "lines" : "markers", marker: { color }, line: { color, width: 1.6, ...style }, ...rest };
}

// Over rows that may have gaps, step by step.
function across(rows, pick) {
  return rows[0].map((_, step) => {
    const known = rows.map((row) => row[step]).filter((value) => value !== null);
    return known.length ? pick(known) : null;
  });
}
const mean = (values) => Math.round((100 * values.reduce((a, b) => a + b)) / values.length) / 100;
const least = (values) => Math.min(...values);
const most = (values) => Math.max(...values);
const hasAny = (values) => values.some((value) => value !== null);

for (const [event, width] of [["beforeprint", PRINT_WIDTH], ["afterprint", null]]) {
  addEventListener(event, () => document.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.relayout(chart, { width })));
}

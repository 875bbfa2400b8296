// The page of one run or several: what is chosen, and what answers a click or a key.
const shown = { run: DATA[0], step: 0 };

function cursor() {
  const { run, step } = shown;
  return [{ type: "rect", x0: run.time[step], x1: run.end[step], yref: "paper", y0: 0, y1: 1, fillcolor: "rgba(0,0,0,0.06)", line: { width: 1, color: "rgba(0,0,0,0.3)" } }];
}

function drawTimeline() {
  const [traces, layout] = timeline(shown.run, Number(byId("zone").value));
  return drawOverTime("timeline", traces, { ...layout, shapes: cursor(), uirevision: shown.run.label });
}

function stepAt(clientX) {
  const chart = byId("timeline"), area = chart.querySelector(".nsewdrag").getBoundingClientRect();
  const stamp = (time) => Date.parse(`${time.replace(" ", "T")}Z`), [from, to] = chart.layout.xaxis.range.map(stamp);
  const clicked = from + ((to - from) * (clientX - area.left)) / area.width;
  return shown.run.time.findLastIndex((time) => stamp(time) <= clicked);
}

async function showStep(wanted, moveCursor = true) {
  const { run } = shown, step = (shown.step = Math.min(Math.max(wanted, 0), run.time.length - 1));
  const texts = await textsOf(run, step);
  if (shown.run !== run || shown.step !== step) return;
  byId("step-title").textContent = `Step ${run.first + step + 1} of ${run.first + run.time.length}, ${run.time[step]}`;
  byId("step").replaceChildren(...stepParts(run, step, texts));
  if (moveCursor) await Plotly.relayout("timeline", { "shapes[0].x0": run.time[step], "shapes[0].x1": run.end[step] });
}

async function showRun(index) {
  const run = (shown.run = DATA[index]);
  document.querySelectorAll("section.run").forEach((section, i) => (section.hidden = i !== index));
  document.querySelectorAll("nav button").forEach((button, i) => button.setAttribute("aria-pressed", i === index));
  byId("explorer").hidden = !run.time.length;
  if (!run.time.length) return;
  shown.step = Math.min(shown.step, run.time.length - 1);
  byId("zone").replaceChildren(new Option("All", -1), ...run.zones.map((name, i) => new Option(name, i)));
  await drawTimeline();
  byId("timeline").removeAllListeners("plotly_click");
  byId("timeline").on("plotly_click", ({ event }) => showStep(stepAt(event.clientX)));
  await showStep(shown.step, false);
}

function drawTogether() {
  const begun = DATA.filter((run) => run.time.length);
  const each = (runs, values, rest) =>
    runs.map((run) => line(run.label, run.end, values(run), COLOURS[DATA.indexOf(run)], { dash: DASHES[DATA.indexOf(run) % 4] }, rest));
  const panels = [
    { title: "Mean zone temperature", unit: DATA[0].unit, height: 150, traces: each(begun, (run) => across(run.next_zone_temp, mean)) },
    ...[["regret", "reward"], ["energy", "kWh"]].map(([kind, unit]) => ({
      title: `Accumulated ${kind}`, unit, height: 130,
      traces: each(begun.filter((run) => run.totalOf === kind && run.totals.length), (run) => run.totals[0][1], { showlegend: false }),
    })),
  ].filter((panel) => panel.traces.length);
  return panels.length && drawOverTime("together", ...stacked(panels));
}

byId("zone").onchange = drawTimeline;
byId("before").onclick = () => showStep(shown.step - 1);
byId("after").onclick = () => showStep(shown.step + 1);
document.querySelectorAll("nav button").forEach((button, i) => (button.onclick = () => showRun(i)));
addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || event.altKey || event.metaKey || !shown.run.time.length) return;
  event.preventDefault();
  showStep(shown.step + move);
});
Promise.all([DATA.length > 1 && drawTogether(), showRun(0)]).then(() => (document.body.dataset.ready = "yes"));

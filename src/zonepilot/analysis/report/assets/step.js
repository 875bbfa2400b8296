// One step in full.
function unpacked(pack) {
  const bytes = Uint8Array.from(atob(pack), (each) => each.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const textsOf = async (run, step) => (await unpacked(run.packs[Math.floor(step / run.stepsAPack)]))[step % run.stepsAPack];

const valueOf = (channel, kind, member, step) => channel[kind][member][step]?.toFixed(channel.unit === "%" ? 0 : 1).replace(/^-(?=[0.]+$)/, "") ?? "?";

// Zones are in order of discomfort, and a click chooses one.
function zoneTable(run, step, chosenZone, choose) {
  const at = (key, zone) => run[key][zone][step]?.toFixed(1) ?? "?";
  const channels = run.channels.filter((each) => !each.extra), unit = channels[0].unit;
  const action = (kind, zone) => channels.map((each) => valueOf(each, kind, zone, step)).join("–");
  const proposal = (kind, zone) => (channels.every((each) => each[kind][zone][step] === null) ? "released" : action(kind, zone));
  const isMisread = misread(run).length > 0, temps = scored(run);
  const columns = [
    ["Zone", (zone) => run.labels[zone]],
    [`${isMisread ? "Start reading" : "Start"}, ${run.unit}`, (zone) => at("zone_temp", zone)],
    [`Proposed, ${unit}`, (zone) => proposal("proposed", zone)],
    run.shadow && channels[0].guarded && [`After the guard, ${unit}`, (zone) => proposal("guarded", zone)],
    [`${run.shadow ? "Building" : "Applied"}, ${unit}`, (zone) => action("applied", zone)],
    [`${isMisread ? "End reading" : "End"}, ${run.unit}`, (zone) => at("next_zone_temp", zone)],
    isMisread && [`True end, ${run.unit}`, (zone) => temps[zone][step]?.toFixed(1) ?? "?"],
    [`Band, ${run.unit}`, (zone) => [...new Set([at("low", zone), at("high", zone)])].join("–") + (run.occupied?.[zone][step] === 0 ? ", unoccupied" : "")],
  ].filter(Boolean);
  const row = (tag, cells, properties) => element("tr", cells.map((cell, i) => element(tag, cell, { className: i ? "" : "name" })), properties);
  const rows = run.ranked.map((zone) => row("td", columns.map(([, cell]) => cell(zone)), { ariaCurrent: `${zone === chosenZone}`, onclick: () => choose(zone) }));
  return element("div", element("table", [row("th", columns.map(([title]) => title)), ...rows]), { className: "scroll" });
}

// Zones that share a reason are named together.
function reasons(run, texts) {
  const groups = new Map(), add = (reason, name) => groups.set(reason, [...(groups.get(reason) ?? []), name]);
  run.labels.forEach((name, zone) => {
    const source = texts.sources[zone] ?? "model", reason = texts.reasons[zone], left = texts.left?.[zone];
    const who = { guard: run.shadow ? "The guard would have intervened" : "The guard intervened", fallback: "The fallback decided" }[source];
    for (const [why, zones] of Object.entries(texts.departures)) if (zones.includes(zone)) add(`The plan ${why}`, name);
    if (who || reason) add([who, reason].filter(Boolean).join(": "), name);
    if (!run.shadow && texts.released[zone]) add(`Left to the building${left ? `: ${left}` : ""}`, name);
  });
  return [...groups].map(([reason, names]) => (names.length === run.zones.length ? reason : `${reason} (${names.join(", ")})`));
}

function stepParts(run, step, texts, table) {
  const section = (title, parts) => (parts.length ? [element("h3", title), ...parts] : []);
  const list = (items) => (items.length ? [element("ul", items.map((item) => element("li", item)))] : []);
  const remark = (text, className) => element("p", text, { className });
  const quoted = (text, role, className = "") => {
    const node = element("pre", text, { className });
    if (role) node.dataset.role = role;
    return node;
  };
  const messages = (all) => (all ?? []).map((message) => quoted(message.content, message.role, "message"));
  const figures = [["Regret", "regret", 4], ["Reward", "reward", 4], ["kWh", "energy", 2], ["Seconds", "seconds", 2], ["Tokens", "tokens", 0], ["USD", "cost", 4]]
    .filter(([, key]) => (run[key]?.[step] ?? null) !== null)
    .map(([title, key, decimals]) => `${title} ${run[key][step].toFixed(decimals)}`);
  const extra = run.channels.filter((each) => each.extra).map((each) => {
    const members = each.members.map((name, i) => {
      const [proposed, applied] = ["proposed", "applied"].map((kind) => valueOf(each, kind, i, step));
      return `${name} ${applied}${proposed === applied || proposed === "?" ? "" : ` (proposed ${proposed})`}`;
    });
    return `${each.title}, ${each.unit}: ${members.join(", ")}`;
  });
  const now = run.events.filter(({ from, to }) => from < run.end[step] && (to === null ? from >= run.time[step] : to > run.time[step]));
  const exchange = texts.exchange ?? {}, why = reasons(run, texts);
  if (exchange.reason && !why.some((each) => each.startsWith(exchange.reason))) why.unshift(exchange.reason);
  const replies = (exchange.calls ?? []).flatMap((call) => [
    ...messages(call.follow_up?.slice(1)),
    ...("reply" in call ? [quoted(call.reply, "", "reply")] : []),
    ...(call.tool_calls ?? []).map((each) => quoted(each.result ?? "", each.name)),
    ...(call.problem ? [remark(call.problem, "alert")] : []),
  ]);
  if (exchange.copied) replies.push(remark("This answer repeats an action shown in the prompt.", "quiet"));
  const sources = ["nearest", "representative"].flatMap((kind) => [...new Set(exchange[kind])].map((each) => `${kind}: ${each}`));
  const cut = exchange.dropped_examples ? [remark(`${exchange.dropped_examples} examples were dropped to fit the model.`, "alert")] : [];
  return [
    remark(figures.join(" · "), "quiet"),
    ...section("Events", list(now.map((each) => each.text))),
    ...section("Reply", replies),
    ...section("Reasons", list(why)),
    ...section("Actions and temperatures", [table]),
    ...section("Other channels", list(extra)),
    ...section("Passages", (exchange.passages ?? []).map((each) => quoted(each.text, each.source, "passage"))),
    ...section("Prompt", [...cut, ...messages(exchange.prompt)]),
    ...section("Demonstrations in the prompt", list(sources)),
    ...section("Trace", Object.keys(texts.trace ?? {}).length ? [quoted(JSON.stringify(texts.trace, null, 1))] : []),
  ];
}

// Each view turns the answer of /state into elements.
import {h} from "./dom.js";

const {duration, number} = drover;
const count = n => (n ?? 0).toLocaleString("en");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const money = amount => amount < 1000 ? amount.toFixed(2) : count(Math.round(amount));
const span = seconds => seconds > 0 ? duration(seconds, Math.max(seconds / 60, seconds < 1 ? 0.001 : 1)) : "–";
const share = (part, whole) => Math.min(100, 100 * part / (whole || 1)) + "%";
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const bytes = n => { const power = Math.min(4, Math.floor(Math.log2(n || 1) / 10)); return `${number(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`; };

const taskLink = task => h("a", {href: "#task/" + task.id, title: task.title}, task.title || "task " + task.id);
const nodeHref = name => "#node/" + encodeURIComponent(name);
const nodeLink = name => name ? h("a", {href: nodeHref(name)}, name) : "–";
const badge = (state, tone = state) => h("span.badge." + tone, state);
const empty = text => h("p.empty", text);
const card = (id, title, aside, ...content) => h("section", {id}, h("div.bar", h("h2", title), h("span.hint", aside)), content);
const figure = (label, value, note) => h("div", h("dt", label), h("dd.value", value), h("dd", note));
const facts = pairs => h("dl.facts", pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))));
const meter = (part, whole) => h("span.meter", h("i", {style: {width: share(part, whole)}}));
const back = () => h("a.back", {href: "#"}, "← Cluster");

// table takes columns of [heading, cell, class].
function table(columns, rows) {
  return h("div.scroll", h("table",
    h("thead", h("tr", columns.map(([name, , kind = ""]) => h("th." + kind, name)))),
    h("tbody", rows.map(row => h("tr", columns.map(([, cell, kind = ""]) => h("td." + kind, cell(row))))))));
}

export function tabs(action, choices, chosen) {
  return choices.map(([value, label]) => h("button", {"data-action": action, "data-value": value, "aria-pressed": String(value === chosen)}, label));
}

export function figures({counts, summary, downtime_ms: downtime, pools, queue}) {
  const nodes = pools.flatMap(pool => pool.nodes), rented = sum(pools, pool => pool.rented ? pool.nodes.length : 0);
  const lost = nodes.filter(n => n.state === "down" || n.state === "suspect").length;
  return h("dl.figures",
    figure("Nodes ready", count(nodes.filter(n => n.state === "ready").length), lost ? h("span.bad", `${count(lost)} down or suspect`) : "of " + count(nodes.length)),
    figure("Running", count(counts.running), `${count(sum(nodes, n => n.busy_cores))} of ${plural(sum(nodes, n => n.cores), "core")} busy`),
    figure("Waiting", count(counts.waiting), queue.length ? "the first for " + span(queue[0].waited_s) : "the queue is empty"),
    figure("Succeeded", count(counts.succeeded), h(counts.failed ? "span.bad" : "span", `${count(counts.failed)} failed, ${count(counts.cancelled)} cancelled`)),
    figure("Moves", count(summary.moves), downtime.p50 ? duration(downtime.p50 / 1000) + " median pause" : "of running tasks"),
    figure("Rent", money(summary.bill.rent + summary.bill.egress), plural(rented, "rented node") + " now"));
}

// Above this many nodes, a pool shows them without names.
const maxNamed = 24;

function poolView(pool) {
  const named = pool.nodes.length <= maxNamed, unready = Object.entries(Object.groupBy(pool.nodes.filter(n => n.state !== "ready"), n => n.state));
  const tile = n => h(`a.node.${n.state}`, {href: nodeHref(n.name), title: `${n.name}: ${n.state}, ${n.busy_cores} of ${plural(n.cores, "core")} busy`},
    named && [h("b", n.name), h("small", n.state === "ready" ? n.busy_cores ? `${n.busy_cores} of ${n.cores} busy` : "idle" : n.state)], meter(n.busy_cores, n.cores));
  return h(pool.rented ? "div.pool.rented" : "div.pool",
    h("h3", pool.name, h("span.hint", [plural(pool.nodes.length, pool.rented ? "rented node" : "node"), ...unready.map(([state, nodes]) => `${nodes.length} ${state}`)].join(", "))),
    pool.failure ? h("p.hint.bad", "The latest VM never came: " + pool.failure) : null,
    h(named ? "div.nodes" : "div.nodes.dense", pool.nodes.map(tile)));
}

function spending({pools, summary}) {
  const rented = pools.filter(pool => pool.rented);
  if (!rented.length) return empty("No pool is rented.");
  return [
    table([
      ["Pool", pool => pool.name],
      ["Per hour", pool => money(pool.per_hour) + (pool.priced ? "" : "*"), "number"],
      ["Spent", pool => money(pool.spent), "number"],
      ["Cap", pool => pool.cap ? [meter(pool.spent, pool.cap), money(pool.cap)] : "none", "number"],
    ], rented),
    summary.egress_bytes > 0 && h("p.hint", `Moves took ${bytes(summary.egress_bytes)} out of these pools.`),
    rented.some(pool => !pool.priced) && h("p.hint", "* The pool has no price. This is the cost model's, for busy hours."),
  ];
}

export function cluster(state) {
  const {pools, queue, counts, summary} = state, more = counts.waiting - queue.length;
  return h("div.columns",
    card("nodes", "Nodes", "Choose one to drain it.", pools.some(pool => pool.nodes.length) ? pools.map(poolView) : empty("No node has joined. Start one with drover agent.")),
    h("div",
      card("queue", "Queue", more > 0 ? `the oldest ${queue.length} of ${count(counts.waiting)}` : "",
        queue.length ? h("ol", queue.map(task => h("li", taskLink(task), h("span.hint", span(task.waited_s)), h("p.hint", task.why)))) : empty("No task waits.")),
      card("spending", "Spending", summary.billed_hours ? number(summary.billed_hours) + " hours billed" : "", spending(state))));
}

export function taskList({rows, first, total}) {
  if (!total) return empty("No task to show.");
  const turn = (label, by, can) => h("button", {"data-action": "turn", "data-value": by, disabled: !can && ""}, label);
  return [
    table([
      ["Id", task => String(task.id), "id"], ["Name", taskLink, "name"], ["State", task => badge(task.state, task.group)], ["Node", task => nodeLink(task.node), "name"],
      ["Waited", task => span(task.waited_s), "number"], ["Ran", task => span(task.ran_s), "number"], ["Moves", task => count(task.moves), "number"],
    ], rows),
    total > rows.length && h("div.actions", h("span.hint", `${count(first + 1)} to ${count(first + rows.length)} of ${count(total)}`),
      turn("Newer", -1, first > 0), turn("Older", 1, first + rows.length < total)),
  ];
}

function heading(kind, title, mark, why, ...actions) {
  return h("header", back(), h("div.bar", h("div", h("p.kind", kind), h("h1", title, " ", mark)), h("div.actions", actions)), h("p.lede", why));
}

export function nodePage({pools}, name) {
  const pool = pools.find(pool => pool.nodes.some(n => n.name === name)), node = pool?.nodes.find(n => n.name === name);
  if (!node) return heading("Node", name, badge("gone"), "The cluster no longer has this node.");
  return heading("Node of the pool " + pool.name, name, badge(node.state), `It has ${node.capacity}, with ${plural(node.busy_cores, "core")} busy.` + (node.why ? ` It takes no new task: ${node.why}.` : ""),
    node.closed ? h("button", {"data-action": "reopen"}, "Take tasks again") : h("button.danger", {"data-action": "drain"}, "Drain"));
}

function attemptView(move) {
  const outcome = move.outcome === "unfinished" ? badge("under way", "running") : badge(move.outcome);
  return h("div.attempt",
    h("h3", nodeLink(move.from), " → ", nodeLink(move.to), " ", outcome,
      move.measured && h("span.hint", `down for ${duration(move.downtime_ms / 1000)}; ${bytes(move.sent_bytes)} sent in ${plural(move.rounds, "round")}`)),
    h("p.hint", move.why),
    move.phases && h("div.scroll", h("table.phases", h("tbody", move.phases.map(phase => h("tr",
      h("td", phase.Name, " ", h("span.hint", phase.Meaning)),
      h("td.track", h(phase.Paused ? "i.paused" : "i", {style: {marginLeft: phase.Left + "%", width: phase.Width + "%"}})),
      h("td.number", phase.Median)))))));
}

export function taskPage({task}, id) {
  if (!task) return heading("Task " + id, "Not found", "", "The cluster has no such task, or has forgotten it.");
  const open = task.group === "waiting" || task.group === "running", movable = task.state === "running" && task.mode !== "none";
  return [
    heading("Task " + task.id, task.title, badge(task.state, task.group), [h("b", {waiting: "Why it waits: ", running: "Why it is here: "}[task.group] ?? "How it ended: "), task.why],
      movable && (task.targets.length
        ? [h("select", {id: "target", "aria-label": "Node to move to"}, h("option", {value: ""}, "Choose a node"), task.targets.map(name => h("option", {value: name}, name))),
          h("button", {"data-action": "move"}, "Move there")]
        : h("span.hint", "No other node has room for it.")),
      open && h("button.danger", {"data-action": "cancel"}, "Cancel task")),
    h("section", facts([
      ["Node", nodeLink(task.node)], ["Waited", span(task.waited_s)], ["Ran", span(task.ran_s)], ["Needs", task.needs],
      ["Checkpoint", task.mode + (task.keeper ? ", kept on " + task.keeper : "")], task.exit_code !== null && ["Exit status", String(task.exit_code)],
    ]), task.command && h("code", task.command.map(word => /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`).join(" "))),
    task.attempts.length > 0 && card("moves", "Moves", "The task stands still only in the dark phases.", task.attempts.toReversed().map(attemptView)),
  ];
}

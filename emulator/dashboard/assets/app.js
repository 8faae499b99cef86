// The page's state, its poll, and what its buttons do.
import {show} from "./dom.js";
import {followLog} from "./log.js";
import * as views from "./views.js";

const $ = id => document.getElementById(id);
const pollEvery = 1000;
const groups = [["", "All"], ["waiting", "Waiting"], ["running", "Running"], ["succeeded", "Succeeded"], ["failed", "Failed"], ["cancelled", "Cancelled"]];
const spans = [["600", "10 min"], ["3600", "1 h"], ["86400", "1 day"], ["", "All"]];

let place, leaving = new AbortController(), state;
const filter = {group: "", text: "", page: 0};
const chart = {revision: 0, span: "", data: {}, draw: null};

function patchChart({revision, end_s, lists}) {
  for (const [name, {length, spans = []}] of Object.entries(lists)) {
    const list = chart.data[name] ??= [];
    for (const {at, values} of spans) values.forEach((value, i) => list[at + i] = value);
    list.length = length;
  }
  chart.revision = revision;
  chart.data.end_s = end_s;
}

function drawChart() {
  show($("spans"), views.tabs("span", spans, chart.span));
  const data = {...chart.data, start_s: chart.span ? Math.max(0, chart.data.end_s - chart.span) : 0, origin_ms: state.origin_ms};
  if (chart.draw) chart.draw(data);
  else chart.draw = drover.schedule($("schedule"), data, id => location.hash = "task/" + id);
}

function signal(word, trouble = "") {
  Object.assign($("pulse"), {textContent: word, className: word.toLowerCase()});
  Object.assign($("trouble"), {textContent: trouble, hidden: !trouble});
}

function render() {
  const front = !place.task && !place.node;
  document.title = `${place.task ? "Task " + place.task : place.node ?? state.title} · drover`;
  $("title").textContent = state.title + (state.speedup === 1 ? "" : `, at ${drover.number(state.speedup)} times its speed`);
  if (state.closed) signal("Ended", "The command that served this page has ended, so the page no longer changes.");
  else signal(state.outage ? "Stale" : "Live", state.outage);
  document.body.classList.toggle("ended", !!state.closed);
  $("chart").hidden = !front || !chart.data.rows?.length;
  $("tasks").hidden = !!place.task;
  $("output").hidden = !state.task;
  show($("top"), place.task ? views.taskPage(state, place.task) : place.node ? views.nodePage(state, place.node) : views.figures(state));
  show($("middle"), front && views.cluster(state));
  show($("groups"), views.tabs("group", groups, filter.group));
  show($("list"), views.taskList(state.tasks));
  if (!$("chart").hidden) drawChart();
}

let timer, polling;

// poll asks for the state as it is after wait milliseconds, in place of any request
// that is open, and then keeps asking. A hidden tab asks nothing.
async function poll(wait = 0) {
  if (state?.closed) return;
  clearTimeout(timer);
  polling?.abort();
  if (document.hidden) return;
  const mine = polling = new AbortController();
  const query = new URLSearchParams({...filter, ...place, wait: wait + "ms", ...(!place.task && !place.node && {chart: chart.revision})});
  let answer;
  try {
    answer = await (await fetch("state?" + query, {signal: mine.signal})).json();
  } catch {
    if (!mine.signal.aborted) signal("Offline", "The dashboard does not answer. If it was started again, open the new address that it printed.");
  }
  if (mine.signal.aborted) return;
  if (!answer) return void (timer = setTimeout(poll, pollEvery));
  const began = performance.now();
  state = answer;
  if (state.chart) patchChart(state.chart);
  render();
  poll(Math.max(pollEvery, Math.round(4 * (performance.now() - began)))); // a slow machine draws less often
}

function navigate() {
  if (state?.closed) return;
  const [, task, node] = location.hash.match(/^#(?:task\/(\d+)|node\/(.+))$/) ?? [];
  place = task ? {task} : node ? {node: decodeURIComponent(node)} : {};
  Object.assign(filter, {group: "", text: $("search").value = "", page: 0});
  scrollTo(0, 0);
  refresh();
}

// refresh starts the page's requests anew. A hidden tab follows no log, since a
// browser allows all tabs together only six connections.
function refresh() {
  if (state?.closed) return;
  const {task} = place;
  leaving.abort();
  leaving = new AbortController();
  $("cut").textContent = "";
  if (task && !document.hidden) {
    followLog(task, $("log"), () => $("cut").textContent = `Only its end is shown. drover logs ${task} prints all of it.`, leaving.signal);
  }
  poll();
}

let fading;

function notify(text, tone = "") {
  Object.assign($("notice"), {textContent: text, className: tone, hidden: false});
  clearTimeout(fading);
  fading = setTimeout(() => $("notice").hidden = true, tone ? 15000 : 5000);
}

// ask makes a request of the cluster, and tells what came of it.
async function ask(path, fields, describe) {
  try {
    const answer = await fetch(path, {method: "POST", body: new URLSearchParams(fields)}), result = await answer.json();
    if (!answer.ok) throw new Error(result.error);
    notify(describe(result));
  } catch (error) {
    notify(error.message, "refused");
  }
  poll();
}

function confirmed(question, effect, verb) {
  const dialog = $("confirm");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("p").textContent = effect;
  dialog.querySelector(".danger").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => dialog.onclose = () => resolve(dialog.returnValue === "yes"));
}

function refilter(changes) {
  Object.assign(filter, {page: 0}, changes);
  poll();
}

const actions = {
  group: group => refilter({group}),
  turn: by => refilter({page: Math.max(0, filter.page + Number(by))}),
  span(seconds) {
    chart.span = seconds;
    drawChart();
  },
  async cancel(_, {task}) {
    if (await confirmed(`Cancel task ${task}?`, "It is stopped for good, and its work so far is lost.", "Cancel task")) {
      ask(`tasks/${task}/cancel`, {}, () => `Task ${task} was told to stop.`);
    }
  },
  move(_, {task}) {
    const to = $("target").value;
    if (!to) return notify("Choose a node first.", "refused");
    notify(`Moving task ${task} to ${to}…`);
    ask(`tasks/${task}/move`, {to}, move => {
      if (move.outcome !== "committed") throw new Error(`Task ${task} did not move: ${move.failure}`);
      return `Task ${task} moved to ${to}.`;
    });
  },
  async drain(_, {node}) {
    if (await confirmed(`Drain ${node}?`, "It takes no new task, and the tasks that can move leave it.", "Drain")) {
      ask("drain", {node}, () => `${node} is being drained.`);
    }
  },
  reopen: (_, {node}) => ask("drain", {node, undo: "yes"}, () => `${node} takes tasks again.`),
};

addEventListener("click", ({target}) => {
  const {action, value} = target.closest("[data-action]")?.dataset ?? {};
  actions[action]?.(value, place);
});
$("search").addEventListener("input", ({target}) => refilter({text: target.value.trim()}));
document.addEventListener("visibilitychange", refresh);
addEventListener("hashchange", navigate);
navigate();

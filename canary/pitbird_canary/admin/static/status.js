"use strict";
// Whatever the server says enters the page as a text node.
const REFRESH_MS = 2000;
const PLOT = { width: 330, height: 130, left: 72, bottom: 16 };
const find = (selector) => document.querySelector(selector);
let shown = null;
let aimedAt = null;

function make(tag, attributes, ...children) {
  const drawn = ["svg", "line", "polygon", "polyline", "text"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

async function call(route, body) {
  const response = await fetch(`api/${route}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${sessionStorage.token}` },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(15000),
  });
  if (response.status === 401) sessionStorage.removeItem("token");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const clock = (at) => new Date(at * 1000).toISOString().slice(0, 19).replace("T", " ");

function chart(metric, timeline) {
  const points = timeline
    .map((point) => ({ at: point.at, ...point.readings.find((reading) => reading.metric === metric.name) }))
    .filter((point) => point.interval);
  if (!points.length) return make("p", { class: "quiet" }, "No effect has been measured yet.");
  // Early intervals are very wide, so the scale follows the margin and the latest point.
  const last = points.at(-1);
  const reach = 1.2 * Math.max(2 * metric.margin, Math.abs(last.effect), Math.min(last.interval[1], 6 * metric.margin));
  const [first, floor] = [points[0].at, PLOT.height - PLOT.bottom];
  const x = (at) => PLOT.left + ((PLOT.width - PLOT.left - 2) * (at - first || +(points.length === 1))) / (last.at - first || 1);
  const y = (value) => Math.max(0, Math.min(floor, (floor * (1 - value / reach)) / 1.7));
  const path = (list, value) => list.map((point) => `${x(point.at)},${y(value(point))}`).join(" ");
  const level = (kind, value) => make("line", { class: kind, x1: PLOT.left, x2: PLOT.width, y1: y(value), y2: y(value) });
  const label = (text, across, down, anchor) => make("text", { x: across, y: down, "text-anchor": anchor }, text);
  const band = `${path(points, (p) => p.interval[1])} ${path([...points].reverse(), (p) => p.interval[0])}`;
  return make(
    "svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": `${metric.name} over time` },
    make("polygon", { class: "band", points: band }), level("zero", 0), level("margin", metric.margin),
    make("polyline", { class: "effect", points: path([points[0], ...points], (p) => p.effect) }),
    label(metric.margin_text, PLOT.left - 4, Math.min(y(metric.margin) + 3, y(0) - 6), "end"),
    label("0", PLOT.left - 4, y(0) + 5, "end"),
    label(clock(first).slice(11), PLOT.left, PLOT.height - 2, "start"),
    label(`${clock(last.at).slice(11)} UTC`, PLOT.width, PLOT.height - 2, "end"),
  );
}

function card(metric, timeline) {
  return make(
    "article", {}, make("h3", {}, metric.name), make("p", {}, metric.effect),
    make("p", { class: "quiet" }, metric.detail), chart(metric, timeline),
  );
}

function show({ status, share, fault, metrics, timeline, trail }) {
  shown = { ...status, fault };
  const state = status.state.replace("_", " ").replace(/^./, (letter) => letter.toUpperCase());
  document.title = `${state} · Pitbird · ${status.name}`;
  find("header").className = status.state;
  find("#name").textContent = ["Pitbird", status.name, status.rollout, status.revision].filter(Boolean).join(" · ");
  find("#state").textContent = state;
  find("#weight").textContent = share;
  find("#reason").textContent = status.reason;
  find("#roll-back").hidden = ["idle", "rolled_back"].includes(status.state) || (status.state === "expired" && !status.weight);
  find("#roll-back").textContent = status.state === "promoted" ? "Undo the promotion" : "Roll back";
  find("#waiting").hidden = !status.waiting_for.length;
  find("#waiting ul").replaceChildren(...status.waiting_for.map((what) => make("li", {}, what)));
  find("#metrics").hidden = !metrics.length;
  find("#metrics div").replaceChildren(...metrics.map((metric) => card(metric, timeline)));
  find("#trail").hidden = !trail.length;
  const cells = (entry) => [`${clock(entry.at)} UTC`, entry.rollout ?? "stable", `${entry.event.replace("_", " ")} (${entry.by})`, entry.reason];
  find("tbody").replaceChildren(...trail.reverse().map((entry) => make("tr", {}, ...cells(entry).map((text) => make("td", {}, text)))));
}

let failedCommand = "";
async function refresh() {
  let trouble = "";
  try {
    if (sessionStorage.token) show(await call("overview"));
    if (shown?.store_fault) trouble = `${shown.fault}: ${shown.store_fault}`;
    find("main").className = "";
  } catch (error) {
    trouble = sessionStorage.token ? `The server does not answer, so this page may be out of date (${error.message}).` : error.message;
    find("main").className = "stale";
  }
  if (sessionStorage.token || trouble) find("#trouble").textContent = `${failedCommand} ${trouble}`.trim();
  find("#trouble").hidden = !find("#trouble").textContent;
  find("#sign-in").hidden = Boolean(sessionStorage.token);
  find("main").hidden = !(sessionStorage.token && shown);
}

find("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = find("#token").value.trim().replace(/[^ -~]/g, "?");
  find("#token").value = "";
  refresh();
});
find("#roll-back").addEventListener("click", () => {
  aimedAt = shown.rollout; // the one that was on show, whatever starts while the question is open
  find("#question").textContent = `Roll back ${aimedAt}?`;
  find("#consequence").textContent =
    shown.state === "promoted" ? "The release that was stable before it serves again." : "All traffic goes to stable. This cannot be resumed.";
  find("dialog").showModal();
});
find("#cancel").addEventListener("click", () => find("dialog").close());
find("#confirm").addEventListener("click", async () => {
  find("dialog").close();
  const asked = call("rollback", { rollout: aimedAt, reason: find("#why").value || "Rolled back from the status page." });
  failedCommand = await asked.then(() => "", (error) => `The rollback was not confirmed: ${error.message}`);
  refresh();
});
(async function poll() {
  await refresh();
  setTimeout(poll, REFRESH_MS);
})();

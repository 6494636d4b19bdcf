"use strict";
// Users' and models' text only ever enters the page as text nodes.
const CASES = JSON.parse(document.getElementById("data").textContent);
const PAGE = 100;
const OPEN_AT_FIRST = 3;
const MOST_DIFF_CELLS = 4e6;
const SIGNS = { pass: "✓", fail: "✗", error: "!", skipped: "–" };
const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// Each side's words, with those outside the longest common subsequence marked.
function diff(before, after) {
  const [a, b] = [before, after].map((text) => text.match(/[\p{L}\p{N}\p{M}]+\s*|[^]\s*/gu) || []);
  if (a.length * b.length > MOST_DIFF_CELLS) return [[before], [after]];
  const same = (i, j) => a[i].trim() === b[j].trim();
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] = same(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const [left, right] = [[], []];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (i < a.length && j < b.length && same(i, j)) {
      left.push(a[i++]);
      right.push(b[j++]);
    } else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) {
      left.push(make("del", "", a[i++]));
    } else {
      right.push(make("ins", "", b[j++]));
    }
  }
  return [left, right];
}

const titled = (title, text) => text && make("div", "", make("h3", "", title), make("pre", "", text));
const folded = (title, text) => text && make("details", "quiet", make("summary", "", title), make("pre", "", text));

function arm(title, trial, words) {
  const checks = (trial.checks || []).map(([status, name, detail]) =>
    make("li", status, make("b", "", `${SIGNS[status]} ${name} `), detail),
  );
  return make(
    "div", "", make("h3", "", title), make("pre", "", ...words), make("ul", "checks", ...checks),
    folded("Reasoning", trial.reasoning), folded("Retrieved context", trial.context),
  );
}

function body(item) {
  const [before, after] = item.arms;
  const words = before && after ? diff(before.output, after.output) : item.arms.map((trial) => [trial?.output]);
  const score = item.reasons.find((reason) => reason.startsWith("min_score"));
  return make(
    "div", "body", titled("Known failure", item.excuse), titled("Input", item.input),
    make("div", "arms", before && arm("Baseline", before, words[0]), after && arm("Candidate", after, words[1])),
    score && make("ul", "checks", make("li", "fail", make("b", "", "✗ "), score)),
    folded("Reference", item.reference), make("div", "quiet", [item.place, ...item.slices].join(" · ")),
  );
}

function row(item, open) {
  const summary = make(
    "summary", item.group, make("span", `badge ${item.group}`, item.group), make("b", "", item.id),
    make("span", "marks", item.marks.join(", ")),
    make("span", "figures", `score ${item.scores} · passes ${item.tallies}`),
    item.reasons[0] && make("span", "why", item.reasons[0]),
  );
  const details = make("details", "", summary);
  details.addEventListener("toggle", () => details.append(body(item)), { once: true });
  details.open = open;
  return details;
}

function searchable(item) {
  const outputs = item.arms.map((trial) => trial?.output);
  return (item.text ??= [item.id, item.input, ...item.reasons, ...outputs].join("\n").toLowerCase());
}

function start() {
  const buttons = [...document.querySelectorAll("[data-group]")];
  const pressed = (button) => button.getAttribute("aria-pressed") === "true";
  let matching = [];

  function showMore() {
    const from = byId("cases").childElementCount;
    const opens = (item, index) => from + index < OPEN_AT_FIRST && item.group === "regressed";
    byId("cases").append(...matching.slice(from, from + PAGE).map((item, index) => row(item, opens(item, index))));
    const shown = byId("cases").childElementCount;
    byId("count").textContent = `Showing ${shown} of ${matching.length} matching cases, out of ${CASES.length}.`;
    byId("more").hidden = shown === matching.length;
  }

  function filter() {
    const groups = new Set(buttons.filter(pressed).map((button) => button.dataset.group));
    const [slice, words] = [byId("slice").value, byId("search").value.trim().toLowerCase()];
    // A search looks through every group.
    matching = CASES.filter(
      (item) => (words ? searchable(item).includes(words) : groups.has(item.group)) && (!slice || item.slices.includes(slice)),
    );
    byId("cases").replaceChildren();
    showMore();
  }

  for (const name of [...new Set(CASES.flatMap((item) => item.slices))].sort()) byId("slice").add(new Option(name, name));
  for (const button of buttons)
    button.addEventListener("click", () => {
      button.setAttribute("aria-pressed", String(!pressed(button)));
      filter();
    });
  byId("slice").addEventListener("change", filter);
  byId("search").addEventListener("input", filter);
  byId("more").addEventListener("click", showMore);
  filter();
}

if (CASES.length) start();

// Marking by question. Steps run one after another, so that quick keys cannot overtake a save.
"use strict";

const $ = (id) => document.getElementById(id);
const desk = $("desk").dataset;
const points = Number(desk.points);
const isSingle = new URLSearchParams(location.search).has("student");
const trail = []; // the attempts seen so far
let card = { attempt: "" };
let isUnsaved = false;
let typed = null; // a score that the items do not add up to
let queue = Promise.resolve();
let isMoving = false; // to another card
const ahead = []; // keys that were pressed meanwhile, and are meant for that card

class Refused extends Error {
  constructor(status, words) {
    super(words);
    this.status = status;
  }
}

async function post(what, body) {
  const headers = { Fetch: "1", "X-XSRFToken": desk.xsrf, "Content-Type": "application/json" };
  const response = await fetch(`${desk.url}/${what}${location.search}`, {
    method: "POST",
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Refused(0, "The server cannot be reached.");
  });
  if (!response.ok) throw new Refused(response.status, await response.text());
  return response.json();
}

function fail(words, canRetry) {
  $("failure").hidden = false;
  $("failure").firstChild.textContent = words;
  $("retry").hidden = !canRetry;
  $("failure").scrollIntoView({ block: "nearest" });
}

let failures = 0;
function step(work) {
  const known = failures; // keys that were pressed before a failure was seen are dropped
  queue = queue.then(async () => {
    try {
      if (known === failures) await work();
    } catch (error) {
      failures++;
      $("saved").textContent = isUnsaved ? "Not saved" : "";
      if (error.status !== 409) return fail(`${isUnsaved ? "Not saved. " : ""}${error.message}`, true);
      const [note, versions] = [$("note").value, JSON.stringify(card.versions)];
      await load({ attempt: card.attempt }).catch(() => {});
      if (versions === JSON.stringify(card.versions) && note !== $("note").value) {
        $("note").value = note; // only the rubric has changed
        isUnsaved = true;
      }
      const lost = note && note !== $("note").value ? ` Your comment was: ${note}` : "";
      fail(`Not saved. ${error.message}, and this is how it stands now.${lost}`, false);
    }
  });
}

// Goes to another card. Keys wait until it is there, and then do what they would have done at once.
function move(work) {
  const known = failures;
  isMoving = $("note").readOnly = $("score").readOnly = true;
  step(work);
  queue = queue.then(() => {
    isMoving = $("note").readOnly = $("score").readOnly = false;
    if (known === failures && card.attempt) {
      while (ahead.length && !isMoving) replay(ahead[0]);
      return;
    }
    dropKeys(known === failures ? "" : $("failure").firstChild.textContent);
  });
}

function replay({ key, shiftKey, field }) {
  field?.focus();
  const target = document.activeElement;
  if (target === $("score")) return dropKeys(""); // a number box takes no half-typed number
  ahead.shift();
  if (press(key, shiftKey, target) || target !== $("note")) return;
  if (key === "Backspace") target.value = target.value.slice(0, -1);
  else if (key.length === 1 || key === "Enter") target.value += key === "Enter" ? "\n" : key;
  isUnsaved = true;
}

function dropKeys(reason) {
  const lost = ahead.splice(0).map(({ key }) => (key.length === 1 ? key : " ")).join("").trim();
  if (lost) fail(`${reason} This was typed too early, and not used: ${lost}`, Boolean(reason));
}

function sum() {
  const chosen = card.rubric.items.filter((item) => card.items.includes(item.id));
  const total = chosen.reduce((so, item) => so + item.points, card.rubric.from_full ? points : 0);
  return Number(Math.min(Math.max(total, 0), points).toFixed(6));
}

function count() {
  const done = card.answers - card.waiting + (card.isDone ? Object.keys(card.versions).length : 0);
  $("progress").textContent = isSingle ? "" : `${done} of ${card.answers} marked`;
}

function draw() {
  count();
  $("score").value = typed ?? (card.items.length ? sum() : "");
  $("score").placeholder = card.automatic ?? "";
  $("no-items").hidden = card.rubric.items.length > 0;
  const focused = [...$("items").querySelectorAll("button")].indexOf(document.activeElement);
  const rows = card.rubric.items.map((item, index) => {
    const row = $("item").content.cloneNode(true);
    const [key, text, worth] = row.querySelector("button").children;
    key.textContent = index < 9 ? index + 1 : "·";
    text.textContent = item.text;
    worth.textContent = `${item.points < 0 ? "−" : "+"}${Math.abs(item.points)}`;
    row.querySelector("button").ariaPressed = card.items.includes(item.id);
    row.querySelector("button").addEventListener("click", () => toggle(index));
    return row;
  });
  $("items").replaceChildren(...rows);
  $("items").querySelectorAll("button")[focused]?.focus();
  $("previous").disabled = trail.length < (card.attempt ? 2 : 1);
}

async function load(wanted) {
  card = { items: [], ...(await post("card", wanted)) };
  isUnsaved = false;
  if (card.attempt && trail.at(-1) !== card.attempt) trail.push(card.attempt);
  typed = card.items.length && sum() === card.score ? null : (card.score ?? null);
  $("card").innerHTML = card.html ?? ""; // made and escaped by the server
  $("card").hidden = $("giving").disabled = !card.attempt;
  $("finished").hidden = Boolean(card.attempt);
  $("finished").firstElementChild.textContent = card.waiting
    ? `No more for you here. Still unmarked, or with other markers: ${card.waiting}.`
    : "Every answer here is marked.";
  $("note").value = card.note ?? "";
  $("saved").textContent = "";
  $("failure").hidden = true;
  draw();
  if (card.attempt) $("card").focus({ preventScroll: true });
}

async function save() {
  if (!isUnsaved || !card.attempt) return;
  $("saved").textContent = "Saving…";
  const { versions, items } = card;
  const given = { versions, items, score: typed, note: $("note").value, rubric: card.rubric.version };
  Object.assign(card, await post("mark", given), { isProposal: false });
  card.isDone = card.isWaiting && (items.length > 0 || given.score !== null);
  count();
  isUnsaved = $("note").value !== given.note;
  $("saved").textContent = "Saved";
  $("failure").hidden = true;
}

function change(how) {
  step(() => {
    if (!card.attempt || how() === false) return;
    isUnsaved = true;
    draw();
    return save();
  });
}

function toggle(index) {
  change(() => {
    const id = card.rubric.items[index]?.id;
    if (id === undefined) return false;
    card.items = card.items.includes(id) ? card.items.filter((other) => other !== id) : [...card.items, id];
    typed = null;
  });
}

function give(score) {
  change(() => {
    card.items = [];
    typed = score;
  });
}

function next() {
  move(async () => {
    isUnsaved ||= card.isProposal;
    await save();
    if (!isSingle) await load({ after: card.attempt });
    scrollTo({ top: 0 });
  });
}

function previous() {
  move(async () => {
    await save();
    if (trail.length < (card.attempt ? 2 : 1)) return;
    if (card.attempt) trail.pop();
    await load({ attempt: trail.at(-1) });
  });
}

function addRow(item = { id: 0, points: "", text: "" }) {
  const row = $("row").content.firstElementChild.cloneNode(true);
  const [worth, text, remove] = row.children;
  [row.dataset.id, worth.value, text.value] = [item.id, item.points, item.text];
  remove.addEventListener("click", () => row.remove());
  $("rows").append(row);
  return worth;
}

function edit() {
  step(async () => {
    await save();
    $("rows").replaceChildren();
    card.rubric.items.forEach((item) => addRow(item));
    $("from").value = card.rubric.from_full ? "1" : "";
    $("editor").querySelector("[role=alert]").hidden = true;
    $("editor").showModal();
    if (!card.rubric.items.length) addRow().focus();
  });
}

$("editor").addEventListener("submit", async (event) => {
  event.preventDefault();
  const items = [...$("rows").children].map(({ dataset, children: [worth, text] }) => ({
    id: Number(dataset.id),
    points: Number(worth.value),
    text: text.value,
  }));
  try {
    const rubric = { items, from_full: Boolean($("from").value), version: card.rubric.version };
    const { remarked } = await post("rubric", rubric);
    $("editor").close();
    step(async () => {
      await load({ attempt: card.attempt });
      $("saved").textContent = remarked ? `${remarked} marked again` : "";
    });
  } catch (error) {
    const advice = error.status === 409 ? ". Cancel, and you will see theirs." : "";
    Object.assign($("editor").querySelector("[role=alert]"), { textContent: error.message + advice, hidden: false });
    if (advice) step(() => load({ attempt: card.attempt }).then(() => (card.rubric.version = -1)));
  }
});
$("editor").addEventListener("close", () => {
  if (card.rubric.version < 0) step(() => load({ attempt: card.attempt }));
});

const KEYS = {
  Enter: next,
  ArrowRight: next,
  ArrowLeft: previous,
  f: () => give(points),
  0: () => give(0),
  s: () => $("score").select(),
  c: () => $("note").focus(),
  e: edit,
};

// Does what a key means where it was pressed, and tells whether it means anything.
function press(key, shiftKey, target) {
  if (target === $("score") || target === $("note")) {
    if (key !== "Escape" && (key !== "Enter" || shiftKey)) return false;
    $("card").focus({ preventScroll: true }); // which saves what was typed
    if (key === "Enter") next();
    return true;
  }
  const act = /^[1-9]$/.test(key) ? () => toggle(key - 1) : Object.hasOwn(KEYS, key) && KEYS[key];
  if (act) act();
  return Boolean(act);
}

document.addEventListener("keydown", (event) => {
  const { key, shiftKey, target } = event;
  const field = target === $("score") || target === $("note") ? target : null;
  const isElsewhere = !field && target.matches("input, textarea, select");
  const isPressing = key === "Enter" && target.matches("a, summary, button:not(.item)");
  if ($("editor").open || event.altKey || isElsewhere || isPressing) return;
  if (!field && (event.ctrlKey || event.metaKey || event.repeat)) return;
  if (isMoving && !event.ctrlKey && !event.metaKey && (key.length === 1 || /^(Enter|Escape|Backspace|Arrow(Left|Right))$/.test(key))) {
    ahead.push({ key, shiftKey, field });
    event.preventDefault();
  } else if (press(key, shiftKey, target)) {
    event.preventDefault();
  }
});
$("score").addEventListener("change", ({ target: { value } }) => {
  change(() => (typed = value === "" ? null : Number(value)));
});
$("note").addEventListener("input", () => (isUnsaved = true));
$("note").addEventListener("change", () => step(save));
$("retry").addEventListener("click", () => step(() => (isUnsaved ? save() : load({ attempt: card.attempt }))));
$("add").addEventListener("click", () => addRow().focus());
$("cancel").addEventListener("click", () => $("editor").close());
for (const [id, act] of Object.entries({ next, previous, edit })) $(id).addEventListener("click", act);
$("next").hidden = $("previous").hidden = isSingle;
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
move(() => load({}));

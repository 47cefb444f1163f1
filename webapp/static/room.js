// The reading room: which film is on screen, which are loaded behind it, and what each key does.
import { Outbox } from "./outbox.js";
import { fetchReview, listPress, showBlindness, showOutcome, showReview } from "./panel.js";
import { call, post, randomToken } from "./staff.js";
import { Viewer, loadPicture } from "./viewer.js";

const find = (selector) => document.querySelector(selector);
const room = find("#lb-room");
const { queue, one, area } = room.dataset;
const [dataset, user, tab] = [+room.dataset.dataset, +document.body.dataset.user, randomToken()];
const [stage, curtain, note, cleared] = ["#lb-stage", "#lb-curtain", "[name=note]", "[name=cleared]"].map(find);
const viewer = new Viewer(find("canvas"), find("[name=level]"), find("[name=width]"));
const POLL_MS = 2000;

let current = null;
let paintedAt = null; // Until the film has been painted, no key can label it.
let ahead = [];
const answered = []; // Of [item, press], for undo.
let count = { left: 0, skipped: 0 };

const outbox = new Outbox(user, (press, state, error) => {
  showOutcome(press, state, error, outbox.waiting.length);
  if (state !== "waiting" && !outbox.waiting.length && (!current || !press.value)) refill();
});

function load(item) {
  item.loading ??= loadPicture(item.film).then(
    (picture) => void (item.picture = picture),
    (error) => {
      item.loading = null;
      return error;
    },
  );
  return item.loading;
}

function drawCurtain(text, unskip = false) {
  curtain.firstChild.textContent = text;
  curtain.lastChild.hidden = !unskip;
  curtain.hidden = false;
}

async function show(item, noteText = "") {
  [current, paintedAt, note.value] = [item, null, noteText];
  if (cleared) cleared.checked = false;
  delete stage.dataset.film;
  find("#lb-review")?.replaceChildren();
  showBlindness(item);
  const review = fetchReview(item);
  if (!item?.picture) {
    viewer.show(null);
    drawCurtain("Loading…");
  }
  while (item && item === current && !item.picture) {
    const error = await load(item);
    if (!error || item !== current) continue;
    drawCurtain(`The film cannot be loaded. ${error.message}`);
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
  const evidence = review && (await review);
  if (!item || item !== current) return;
  if (evidence) showReview(item, evidence, viewer);
  viewer.show(item.picture);
  curtain.hidden = true;
  const record = find("#lb-record");
  if (record) Object.assign(record, { hidden: false, href: `admin/films/${item.film}` });
  requestAnimationFrame(() => {
    if (item === current) [paintedAt, stage.dataset.film] = [performance.now(), item.film];
  });
  fetchReview(ahead[0]);
}

let refilling = false;
let again = false;
let poll;

async function refill() {
  if (one) return;
  again = refilling;
  if (refilling) return;
  refilling = true;
  clearTimeout(poll);
  const films = () => [current, ...ahead].filter(Boolean).map((item) => item.film);
  try {
    const done = outbox.waiting.map((press) => press.film).slice(-200);
    const taken = await post("annotate/api/take", { dataset, queue, tab, held: films().slice(0, 50), done });
    ahead = ahead.filter((item) => !taken.lost.includes(item.film));
    ahead.push(...taken.films.filter((item) => !films().includes(item.film)));
    if (!current && ahead.length) show(ahead.shift());
    ahead.forEach(load);
    fetchReview(ahead[0]);
    if (!current || count.left <= films().length || answered.length % 20 === 0) await recount();
  } catch (error) {
    if (!current) drawCurtain(error.message);
  }
  refilling = false;
  if (again) refill();
  else if (!current) poll = setTimeout(refill, POLL_MS); // An import may bring more.
}

async function recount() {
  count = await call(`annotate/api/progress?${new URLSearchParams({ dataset, queue })}`);
  showProgress();
  if (current || again || outbox.waiting.length) return;
  const skipped = count.skipped ? ` You skipped ${count.skipped}.` : "";
  const text = count.left ? "Colleagues are reading the rest." : "No film is left in this queue.";
  drawCurtain(text + skipped, count.skipped > 0);
}

function showProgress() {
  const read = answered.filter(([, press]) => press.value).length;
  const left = Math.max(0, count.left);
  find("#lb-progress").textContent = ` · ${read.toLocaleString()} read, ${left.toLocaleString()} left`;
  Object.assign(find("aside progress"), { max: Math.max(1, read + left), value: read });
}

function send(item, fields) {
  const press = { token: randomToken(), area, user, dataset, film: item.film, ...fields };
  listPress(press);
  outbox.add(press);
  return press;
}

const hint = (text) => (find("#lb-hint").textContent = text);

function markChosen(value) {
  for (const button of room.querySelectorAll("[data-value]")) {
    button.ariaPressed = button.dataset.value === value;
  }
}

function finish(fields) {
  answered.push([current, send(current, fields)]);
  if (one) return markChosen(fields.value);
  const [old] = answered.at(-3) ?? []; // Films are large: only the last two stay loaded.
  if (old && !ahead.includes(old)) old.picture = old.loading = old.predictions = null;
  count.left--;
  showProgress();
  show(ahead.shift() ?? null);
  refill();
}

function label(value) {
  if (paintedAt === null) return hint("No film was on screen, so that key did nothing.");
  if (cleared && !cleared.checked && !value.startsWith("(")) {
    return hint("First confirm, with C, that the film identifies no one.");
  }
  const seconds = Math.round(performance.now() - paintedAt) / 1000;
  finish({ action: "label", value, seconds, note: note.value, cleared: cleared?.checked });
}

function undo() {
  if (!answered.length) return hint("Nothing to undo here. Earlier labels are under My labels.");
  const [item, press] = answered.pop();
  send(item, press.value ? { action: "undo", undoes: press.token } : { action: "unskip" });
  if (one) return markChosen(answered.at(-1)?.[1].value ?? item.own?.value);
  ahead = [current, ...ahead].filter((other) => other && other.film !== item.film);
  count.left++;
  showProgress();
  show(item, press.note);
}

const actions = {
  undo,
  skip: () => current && finish({ action: "skip" }),
  unskip: () => post("annotate/api/unskip").then(refill, (error) => hint(error.message)),
  help: () => find("#lb-help").showModal(),
  in: () => viewer.zoomBy(1.4),
  out: () => viewer.zoomBy(1 / 1.4),
  invert: () => viewer.invert(),
  reset: () => viewer.reset(),
};

room.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-value], [data-do]");
  if (!button) return;
  hint("");
  button.blur(); // Or the space bar would press it again, for the next film.
  if (button.dataset.value) label(button.dataset.value);
  else actions[button.dataset.do]();
});

document.addEventListener("keydown", (event) => {
  if (event.target === note) {
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey || event.isComposing)) return;
    event.preventDefault();
    return note.blur();
  }
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && event.key !== "z";
  if (event.repeat || shortcut || find("dialog[open]")) return;
  // The top row gives digits by position, which a French keyboard has only with Shift.
  const digit = !"+-".includes(event.key) && event.code.match(/^Digit(\d)$/)?.[1];
  const key = digit || ({ "?": "h", "=": "+" }[event.key] ?? event.key.toLowerCase());
  const control = room.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control === note) note.focus();
  else control.click();
});

addEventListener("pagehide", () => {
  if (!one) post("annotate/api/release", { tab }, { keepalive: true }).catch(() => {});
});

outbox.waiting.forEach(listPress);
outbox.send();
if (one) {
  call(`annotate/api/open?${new URLSearchParams({ dataset, film: one })}`).then(
    (item) => {
      markChosen(item.own?.value);
      show(item, item.own?.note ?? "");
    },
    (error) => drawCurtain(error.message),
  );
} else {
  refill();
}

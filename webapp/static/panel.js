// What the reading room says beside the film: the state of saving, and a review's evidence.
import { call, element } from "./staff.js";

const find = (selector) => document.querySelector(selector);
const RECENT = 5;

export function titleOf(value) {
  const button = find(`[data-value="${CSS.escape(value)}"] span`);
  return button?.textContent ?? value.replace(/[()]/g, "");
}

export function listPress(press) {
  const what = press.value ? titleOf(press.value) : press.action === "skip" ? "Skip" : "Undo";
  const line = element("li", { id: `press-${press.token}` }, what, element("span", {}, "Saving…"));
  const list = find("#lb-recent");
  list.prepend(line);
  [...list.querySelectorAll("[data-state=saved]")].slice(RECENT - 1).forEach((old) => old.remove());
  if (find("#lb-saving").dataset.state !== "failed") say("saving", "Saving…");
}

export function showOutcome(press, state, error, waiting) {
  const line = find(`#press-${press.token}`);
  const words = { saved: "Saved", waiting: "Not saved yet", failed: `Not saved. ${error?.message}` };
  line.dataset.state = state;
  line.lastChild.textContent = words[state];
  if (state === "waiting") {
    const login = element("a", { href: "login", target: "_blank" }, "Log in again");
    const advice = [401, 403].includes(error.status) ? [login, ", and"] : ["Trying again;"];
    say("failed", `Not saved yet: ${waiting}. ${error.message} `, ...advice, " nothing is lost.");
  } else if (state === "failed") {
    say("failed", words.failed);
  } else if (waiting) {
    say("saving", "Saving…");
  } else if (find("#lb-recent [data-state=failed]")) {
    say("saved", "Saved, apart from those marked below.");
  } else {
    say("saved", "All saved.");
  }
}

function say(state, ...parts) {
  find("#lb-saving").dataset.state = state;
  find("#lb-saving").replaceChildren(...parts);
}

/** In a review, this is called for the next film too, as the models take a moment. */
export function fetchReview(item) {
  if (!item || !find("#lb-review")) return;
  const query = new URLSearchParams({ dataset: find("#lb-room").dataset.dataset, film: item.film });
  item.review ??= call(`annotate/api/review?${query}`).catch(() => null);
  item.predictions ??= item.review.then(() => call(`annotate/films/${item.film}/predictions`)).catch(() => []);
  return item.review;
}

/** A blind queue may hold a film whose label this person has been shown before. */
export function showBlindness(item) {
  if (find("#lb-review")) return;
  find("#lb-blind").textContent = item?.seen ? "Not blind: label seen" : "Blind";
  find("#lb-blind").classList.toggle("lb-warning", Boolean(item?.seen));
}

export async function showReview(item, review, viewer) {
  const box = find("#lb-review");
  const { state, value, basis, opinions } = review;
  const heading = value ? `Current label: ${titleOf(value)} (${basis})` : `No label (${state})`;
  const caption = element("p", { className: "lb-meta" }, "The models are reading…");
  const said = opinions.map(({ who, value, note, copy }) =>
    element("p", {}, `${who}${copy ? ", of a copy" : ""}: ${titleOf(value)}`, note ? ` “${note}”` : ""),
  );
  box.replaceChildren(element("strong", {}, heading), ...said, caption);
  const predictions = await item.predictions;
  if (!caption.isConnected) return; // Another film is on screen by now.
  caption.textContent = predictions.length ? "Click a model for its heatmap." : "No model answered.";
  for (const { model, version, reading, region, heatmap } of predictions) {
    const image = element("img", { src: heatmap });
    const button = element("button", { title: `Version ${version}` }, model, element("span", {}, reading));
    button.onclick = () => {
      const wanted = button.ariaPressed !== "true";
      for (const other of box.querySelectorAll("button")) other.ariaPressed = false;
      button.ariaPressed = wanted;
      viewer.overlay(wanted ? { image, region } : null);
    };
    box.append(button);
  }
}

// Key presses on their way to the server. Each stays in the browser's storage until the server says
// that it is committed, so that none is lost to a reload, a restart or a login that ran out.
import { post } from "./staff.js";

const RETRY_MS = 1500;

export class Outbox {
  #sending = false;
  #retry;

  /** `report` is told a press, `saved`, `waiting` or `failed`, and any error. */
  constructor(user, report) {
    this.prefix = `lightbox-outbox:${user}:`;
    this.report = report;
    this.waiting = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .sort((a, b) => a.at - b.at);
    addEventListener("beforeunload", (event) => this.stuck && event.preventDefault());
  }

  add(press) {
    press.at = Math.max(Date.now(), (this.waiting.at(-1)?.at ?? 0) + 1);
    localStorage.setItem(this.prefix + press.token, JSON.stringify(press));
    this.waiting.push(press);
    this.send();
  }

  // In order, so that an undo never overtakes its label.
  async send() {
    if (this.#sending) return;
    clearTimeout(this.#retry);
    this.#sending = true;
    while (this.waiting.length) {
      const [press] = this.waiting;
      const options = { signal: AbortSignal.timeout(20_000) };
      const error = await post(`${press.area}/api/act`, press, options).then(() => null, (e) => e);
      this.stuck = Boolean(error) && ![400, 404, 422].includes(error.status);
      if (this.stuck) {
        this.report(press, "waiting", error);
        this.#retry = setTimeout(() => this.send(), RETRY_MS);
        break;
      }
      this.waiting.shift();
      localStorage.removeItem(this.prefix + press.token);
      this.report(press, error ? "failed" : "saved", error);
    }
    this.#sending = false;
  }
}

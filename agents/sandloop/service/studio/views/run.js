// One run, as it happens or as it was, and the way to steer it.

import { api, formOf, runsChanged } from "../lib/api.js";
import { fill, h, oncePerFrame } from "../lib/dom.js";
import { brief } from "../lib/format.js";
import { RunStream } from "../lib/stream.js";
import { composer } from "../parts/composer.js";
import { button, spinner, statusBadge } from "../parts/controls.js";
import { question } from "../parts/question.js";
import { runActions } from "../parts/run-actions.js";
import { Spending } from "../parts/spending.js";
import { callout } from "../parts/states.js";
import { Transcript } from "../parts/transcript.js";

const NEAR_THE_END = 80;

export async function run({ id, server, signal }) {
  let state = await api.get(`runs/${id}`, { signal });
  let asked = null; // The event of the question that is open.
  let isConnected = true;
  let trouble = null;
  let cast = [];

  const stream = new RunStream(id, signal);
  const transcript = new Transcript(id);
  const spending = new Spending();
  const title = h("h1", brief(state.task));
  const status = h("span", { role: "status" });
  const facts = h("small");
  const prompt = h("div");
  const banner = h("div");
  const followUp = composer({
    label: "Follow-up",
    placeholder: "Ask a follow-up",
    sendLabel: "Send",
    server,
    signal,
    onSend: (task, files) => resume(formOf({ task }, files)),
  });
  const content = h("div.column", transcript.node, prompt);
  const node = h(
    "div.run",
    h("header.bar", h("div.heading", title, h("div.facts", status, facts)), runActions(id)),
    keptAtItsEnd(content),
    h("footer.dock", h("div.column", banner, followUp.node)),
  );

  const isGoing = () => ["running", "waiting"].includes(state.status);
  const drawIfChanged = changesOnly();
  const draw = oncePerFrame(() => {
    const open = isGoing() ? asked : null;
    const standing = isGoing() ? (open ? "waiting" : "running") : state.status;
    fill(facts, [String(spending), ...cast].filter(Boolean).join(" · "));
    followUp.setOpen(!isGoing());
    drawIfChanged(status, standing, () => statusBadge(standing));
    drawIfChanged(banner, `${standing} ${isConnected} ${trouble}`, () => bannerFor(standing));
    if (drawIfChanged(prompt, open, () => open && question(open, (text) => answer(open, text)))) {
      prompt.firstChild?.focus();
    }
  });

  function bannerFor(standing) {
    const strip = (words, action) => h("div.strip", h("p", words), action);
    if (trouble) return callout("bad", trouble);
    if (!isConnected)
      return strip([spinner(), "The connection to the server is lost. Trying again."]);
    if (standing === "interrupted") {
      return strip(
        "This run was interrupted.",
        button("Resume", () => resume({}), { symbol: "play" }),
      );
    }
    if (standing === "failed") {
      return strip(
        "This run failed.",
        button("Try again", () => resume({}), { symbol: "play" }),
      );
    }
    const stop = button("Stop", () => api.post(`runs/${id}/cancel`), { symbol: "stop" });
    return (
      isGoing() &&
      strip(standing === "waiting" ? "Waiting for your answer." : [spinner(), "Working."], stop)
    );
  }

  function onEvent(event, eventId) {
    if (event.type === "QuestionEvent" && !spending.turns) fill(title, brief(event.text));
    if (event.type === "RunStartedEvent") cast = [event.team && `team ${event.team}`, event.model];
    asked = event.type.endsWith("InputRequestedEvent") ? { ...event, id: Number(eventId) } : null;
    spending.add(event);
    transcript.show(event, eventId);
    draw();
  }

  function onConnection(value) {
    isConnected = value;
    draw();
  }

  async function follow() {
    try {
      do {
        state = await stream.follow({ onEvent, onConnection });
      } while (isGoing());
      transcript.settle();
      runsChanged();
    } catch (error) {
      trouble = `${error.message} Reload the page to try again.`;
    }
    draw();
  }

  async function resume(body) {
    await api.post(`runs/${id}/resume`, body);
    state = { ...state, status: "running" };
    asked = null;
    runsChanged();
    draw();
    follow();
    followUp.text.focus();
  }

  async function answer(open, text) {
    await api.post(`runs/${id}/input`, { text, question: open.id });
    if (asked === open) asked = null;
    draw();
  }

  draw();
  follow();
  return { title: brief(state.task, 40), node };
}

/** It follows what is added, unless the reader has scrolled up. */
function keptAtItsEnd(content) {
  let isAtEnd = true;
  let lastTop = 0;
  function onscroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    isAtEnd =
      scrollHeight - scrollTop - clientHeight < NEAR_THE_END || (isAtEnd && scrollTop >= lastTop);
    lastTop = scrollTop;
  }
  const scroller = h("div.scroller", { onscroll }, content);
  const observer = new ResizeObserver(() => isAtEnd && scroller.scrollTo(0, scroller.scrollHeight));
  for (const it of [content, scroller]) observer.observe(it);
  return scroller;
}

/** Fills a place only when its key changes, so that focus and half-typed text survive. */
function changesOnly() {
  const keys = new Map();
  return (place, key, make) => {
    if (keys.get(place) === key) return false;
    keys.set(place, key);
    return fill(place, make());
  };
}

// A run's events as a conversation. A method named after a type of event draws it.

import { fill, h, oncePerFrame } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { codeBlock, output, prose } from "./code.js";
import { avatar, spinner, statusBadge } from "./controls.js";
import { check, execution, outcome } from "./results.js";
import { Spending } from "./spending.js";
import { callout } from "./states.js";

const MOST_INPUTS = 20;

export class Transcript {
  #list = h("div.events");
  #activity = h("p.activity");
  node = h("section.transcript", { "aria-label": "Conversation" }, this.#list, this.#activity);

  #speakers = [];
  #spending = new Spending();
  #given = null; // The chips under the latest question, until the model has been told of it.
  #reply = null; // The latest, whole or not.
  #running = null; // The block or check that has no result yet.
  #shown = []; // The latest reply, and what its code printed. A verdict need not repeat them.
  #failure = null; // What shows the block or check that failed since then.

  constructor(run) {
    this.run = run;
  }

  show(event, id) {
    this.#spending.add(event);
    const isStored = !id.includes(".");
    if (isStored) fill(this.#activity);
    if (/^[A-Z]/.test(event.type) && event.type in this) this[event.type](event);
    else if (isStored && typeof event.content === "string") this.TextMessage(event);
  }

  /** The run is no longer going: what it had begun will not be finished. */
  settle() {
    fill(this.#activity);
    if (this.#running) this.#finish(outcome("warn", "Stopped", output(this.#running.text)));
    if (this.#reply?.isOpen) {
      this.#reply.node.remove();
      this.#reply = null;
    }
  }

  QuestionEvent({ text, expect, check: commands }) {
    this.settle();
    this.#spending = new Spending();
    this.#given = h(
      "ul.chips",
      expect.map((name) => chip("shield", `must write ${name}`)),
      commands.map((command) => chip("shield", `must pass ${command}`)),
    );
    this.#list.append(h("article.asked", h("h2.hidden", "You asked"), h("p", text), this.#given));
    this.#doing("Starting the sandbox");
  }

  InputsEvent({ copied }) {
    const names = Object.keys(copied).slice(0, MOST_INPUTS);
    this.#given?.prepend(...names.map((name) => chip("file", name)));
  }

  RunStartedEvent() {
    this.settle();
  }

  ProgressEvent({ progress: { job, fraction, done } }) {
    this.#doing(
      done ? "Starting" : fraction === null ? job : `${job}: ${Math.round(fraction * 100)}%`,
    );
  }

  TurnStartedEvent({ source }) {
    this.#doing(`${source} is working`);
  }

  TextMessage({ source, content }) {
    if (this.#given && source === "user") {
      this.#list.append(
        h("details.aside.briefing", h("summary", "What the model was told"), output(content)),
      );
    } else {
      this.#write(source, content, false);
    }
    this.#given = null;
  }

  ModelClientStreamingChunkEvent({ source, content, is_first }) {
    fill(this.#activity);
    const before = this.#reply?.isOpen && !is_first ? this.#reply.text : "";
    this.#write(source, before + content, true);
  }

  ModelReply({ source, content }) {
    this.#write(source, content, false);
  }

  ThoughtEvent({ source, content }) {
    const open = this.#reply?.isOpen && this.#reply;
    if (open && open.text.trim() === content.trim()) return this.#write(source, content, false);
    const thought = h(
      "details.aside.step",
      h("summary", `What ${source} thought`),
      output(content),
    );
    this.#list.insertBefore(thought, open ? open.node : null);
    this.#shown = [content];
  }

  ToolCallRequestEvent({ source, thought }) {
    const isNew = this.#reply?.isOpen || (thought && !this.#shown.includes(thought));
    if (isNew) this.#write(source, thought || this.#reply.text, false);
  }

  HandoffMessage({ source, target }) {
    this.#list.append(h("p.handoff.step", icon("onward"), `${source} hands over to ${target}`));
  }

  UsageEvent() {} // A model's choice of speaker, or its notes on progress: only their cost shows.

  UserInputRequestedEvent() {}

  CodeStartedEvent({ block: { code, language } }) {
    const reply = this.#reply;
    if (reply?.text.trim() === code.trim()) fill(reply.body, codeBlock(code, language));
    const isShown = reply?.text.replace(/\s/g, "").includes(code.replace(/\s/g, ""));
    if (!isShown) this.#list.append(h("div.step", codeBlock(code, language)));
    this.#begin("Running");
  }

  CodeOutputEvent({ content }) {
    if (!this.#running) return;
    this.#running.text += content;
    this.#running.draw();
  }

  CodeExecutionEvent(event) {
    this.#shown.push(event.result.output);
    this.#finish(execution(event, this.run));
  }

  CheckStartedEvent({ command }) {
    this.#begin(`Checking: ${command}`);
  }

  CheckEndedEvent(event) {
    this.#finish(check(event));
  }

  ExecutionReport({ problem }) {
    if (!problem) return;
    if (this.#failure) this.#failure.querySelector("details")?.before(h("p.problem", problem));
    else this.#list.append(h("div.step", callout("warn", problem)));
  }

  NoticeEvent({ content }) {
    this.#list.append(h("div.step", callout("plain", content)));
  }

  RunEndedEvent({ status, reason, answer }) {
    this.settle();
    const summary = [statusBadge(status), h("p", reason), h("small", String(this.#spending))];
    const isNew = !this.#shown.some((text) => text.includes(answer.trim()));
    this.#list.append(h("div.verdict", h("header", summary), isNew && output(answer)));
  }

  #doing(words) {
    fill(this.#activity, spinner(), words);
  }

  #write(source, text, isOpen) {
    if (!this.#reply?.isOpen) {
      if (!this.#speakers.includes(source)) this.#speakers.push(source);
      const mark = avatar(source, this.#speakers.indexOf(source));
      const body = h("div.prose");
      const reply = { body, node: h("article.said", h("h2", mark, source), body) };
      reply.draw = oncePerFrame(() => reply.isOpen && fill(body, prose(reply.text)));
      this.#list.append((this.#reply = reply).node);
    }
    Object.assign(this.#reply, { text, isOpen });
    this.#reply.node.ariaBusy = String(isOpen);
    if (isOpen) return this.#reply.draw();
    fill(this.#reply.body, prose(text));
    this.#shown = [text];
    this.#failure = null;
  }

  #begin(label) {
    const printed = h("div.live");
    const running = { text: "", node: h("div.step", outcome("busy", label, printed)) };
    running.draw = oncePerFrame(() => fill(printed, output(running.text)));
    this.#list.append((this.#running = running).node);
  }

  #finish(result) {
    if (this.#running) fill(this.#running.node, result);
    else this.#list.append(h("div.step", result));
    this.#running = null;
    if (result.matches(".bad")) this.#failure = result;
  }
}

const chip = (symbol, text) => h("li.chip", icon(symbol), h("span", text));

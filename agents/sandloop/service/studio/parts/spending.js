// Turns, tokens and cost, added up from events.

import { cost, plural } from "../lib/format.js";

const MODEL_CALLS = ["ModelReply", "ToolCallRequestEvent", "UsageEvent"];

export class Spending {
  turns = 0;
  tokens = 0;
  cost = 0;

  add({ type, models_usage: usage }) {
    if (MODEL_CALLS.includes(type)) this.turns++;
    if (!usage) return;
    this.tokens += usage.prompt_tokens + usage.completion_tokens;
    this.cost = this.cost === null || usage.cost === null ? null : this.cost + usage.cost;
  }

  toString() {
    return [cost(this.cost), plural(this.turns, "turn"), plural(this.tokens, "token")].join(" · ");
  }
}

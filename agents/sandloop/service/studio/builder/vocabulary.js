// The parts of a team file, as the forms call them. Each input is [key, type, label, hint].

const MODEL = ["model", "model", "Model"];
const DESCRIPTION = [
  "description",
  "line",
  "What it is for",
  "Whoever picks the next speaker reads this.",
];

export const RULES = {
  round_robin: {
    label: "Take turns",
    about: "Members speak in order, again and again.",
    inputs: [],
  },
  selector: {
    label: "A model chooses",
    about: "It reads the conversation, and picks who speaks next.",
    inputs: [
      ["model", "model", "Model that chooses"],
      [
        "selector_prompt",
        "text",
        "How to choose",
        "Empty for the usual prompt. It may hold {roles}, {participants} and {history}.",
      ],
      ["allow_repeated_speaker", "switch", "The same member may speak twice in a row"],
    ],
  },
  swarm: {
    label: "Hand over",
    about: "Whoever speaks names the next. The first member begins.",
    inputs: [],
  },
  magentic_one: {
    label: "An orchestrator leads",
    about: "It makes a plan, hands out the steps, and gives the answer.",
    inputs: [
      ["model", "model", "Orchestrator's model"],
      ["max_stalls", "count", "Stalls before a new plan"],
    ],
  },
};

export const MEMBERS = {
  assistant: {
    label: "Agent",
    inputs: [
      MODEL,
      DESCRIPTION,
      [
        "system_message",
        "text",
        "Instructions",
        "Its system prompt. Empty for one that writes code.",
      ],
      ["handoffs", "names", "May hand over to", "Names, with commas. For the rule Hand over."],
      ["buffer_size", "count", "Messages that it remembers", "Empty for all that fit."],
    ],
  },
  executor: {
    label: "Code runner",
    inputs: [
      ["sources", "names", "Runs the code of", "Names of members. Empty for anyone's."],
      DESCRIPTION,
    ],
  },
  user: { label: "Person", inputs: [DESCRIPTION] },
};

const FROM = ["sources", "names", "Said by", "Empty for anyone."];

export const CONDITIONS = {
  text_mention: {
    label: "Some text is said",
    start: { text: "TERMINATE" },
    inputs: [["text", "line", "Text"], FROM],
  },
  max_messages: {
    label: "A number of messages",
    start: { count: 10 },
    inputs: [["count", "count", "Messages"]],
  },
  checks_pass: { label: "The task's checks pass", inputs: [] },
  source_match: { label: "A member has spoken", inputs: [["sources", "names", "Members"]] },
  text_message: { label: "A plain reply comes", inputs: [["source", "name", "From"]] },
  handoff: {
    label: "It is handed over",
    start: { target: "user" },
    inputs: [["target", "line", "To"]],
  },
  token_usage: {
    label: "Tokens are spent",
    start: { total: 50_000 },
    inputs: [
      ["total", "count", "In all"],
      ["prompt", "count", "In prompts"],
      ["completion", "count", "In replies"],
    ],
  },
  timeout: {
    label: "Time is up",
    start: { seconds: 300 },
    inputs: [["seconds", "amount", "Seconds"]],
  },
  all: { label: "All of several", start: { of: [] }, inputs: [] },
  any: { label: "Any of several", start: { of: [] }, inputs: [] },
};

export const isTeam = (member) => Object.hasOwn(RULES, member.kind);

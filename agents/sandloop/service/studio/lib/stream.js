// A run's events. EventSource cannot send a token in a header, so this reads the stream itself.

import { api, request } from "./api.js";

const RETRY_MS = 1500;

export class RunStream {
  #lastId = "";

  constructor(run, signal) {
    this.run = run;
    this.signal = signal;
  }

  /** Until the run is no longer going, and then its state. A break costs no event. */
  async follow({ onEvent, onConnection }) {
    for (;;) {
      try {
        const headers = { "Last-Event-ID": this.#lastId };
        const { signal } = this;
        const response = await request("GET", `runs/${this.run}/events`, { headers, signal });
        onConnection(true);
        for await (const { id, data } of frames(response.body)) {
          this.#lastId = id;
          onEvent(JSON.parse(data), id);
        }
        // A server that shuts down ends its streams first, so this too may have to wait for it.
        return await api.get(`runs/${this.run}`, { signal });
      } catch (error) {
        if (this.signal.aborted || ![0, 429, 502, 503, 504].includes(error.status)) throw error;
        onConnection(false);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }
}

async function* frames(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const broken = (error) => Promise.reject(Object.assign(new Error(error.message), { status: 0 }));
  let rest = "";
  let frame = {};
  for (let read; !(read = await reader.read().catch(broken)).done; ) {
    const lines = read.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) {
      const colon = line.indexOf(": ");
      if (colon > 0) frame[line.slice(0, colon)] = line.slice(colon + 2);
      if (line === "" && frame.data) yield frame;
      if (line === "") frame = {};
    }
  }
}

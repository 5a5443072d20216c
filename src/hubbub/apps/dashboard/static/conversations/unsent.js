// Messages on their way to the hub. Each keeps its retry key until the hub answers, so that sending
// it again after a reconnect or a reload neither loses nor repeats it.
import { toast } from "../dom.js";
import { load, store } from "./stored.js";

const RETRY_MS = 1000;

class Unsent extends EventTarget {
  #sending = false;

  constructor(hub) {
    super();
    this.hub = hub;
    // The name in storage says which hub, since the same port may serve another after a reload.
    this.name = `outbox.${hub.me.hub}.${hub.me.agent_id}`;
    /** [{place, fields, error}], oldest first. `place` names the box that it was written in. */
    this.entries = load(this.name) ?? [];
    this.#flush();
  }

  add(place, fields) {
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#set([...this.entries, { place, fields: { ...fields, key }, error: null }]);
    this.#flush();
  }

  remove(entry) {
    this.#set(this.entries.filter((other) => other !== entry));
  }

  #set(entries) {
    this.entries = entries;
    store(this.name, entries.length ? entries : null);
    this.dispatchEvent(new Event("change"));
  }

  async #flush() {
    if (this.#sending) return;
    this.#sending = true;
    for (let entry; (entry = this.entries.find(({ error }) => !error)); ) await this.#send(entry);
    this.#sending = false;
  }

  async #send(entry) {
    try {
      const ack = await this.hub.request("MSG", entry.fields);
      this.remove(entry);
      if (ack.note) toast(ack.note);
      this.dispatchEvent(new CustomEvent("sent", { detail: { place: entry.place, id: ack.msg_id } }));
    } catch (error) {
      if (error.code === "DISCONNECTED" || error.code === "RATE_LIMITED") {
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
        return;
      }
      entry.error = error.message;
      this.#set(this.entries);
      toast(`Not sent: ${error.message}`);
    }
  }
}

let unsent;

/** One for the page, so that sending goes on in any view. */
export const unsentOf = (hub) => (unsent ??= new Unsent(hub));

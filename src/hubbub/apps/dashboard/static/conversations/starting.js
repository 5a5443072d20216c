// Starting a conversation: a first message to an agent or a channel, or joining a channel.
import { empty, h, patch, toast } from "../dom.js";
import { composer } from "./composer.js";
import { backLink } from "./pane.js";
import { href, NEW } from "./places.js";
import { load, store } from "./stored.js";
import { harmless } from "./words.js";

const CHANNELS_OFFERED = 30;

/** `joined(channel)` is called once the person is in a channel that they chose. */
export function startingPane(hub, joined) {
  const names = h("datalist", { id: "conv-names" });
  const recipient = h("input", {
    list: names.id,
    placeholder: "An agent, a person or a #channel",
    autocomplete: "off",
    value: load("recipient"),
    oninput: () => store("recipient", recipient.value),
    onkeydown(event) {
      if (event.key !== "Enter") return;
      event.preventDefault();
      box.node.querySelector("textarea").focus();
    },
  });
  const place = href(NEW);
  const address = () => (recipient.value.trim() ? { to: recipient.value.trim() } : null);
  const box = composer(hub, { place, placeholder: "Write a message", recipient, address });
  const channels = h("div", { class: "conv-scroll" });

  function joinButton({ name }) {
    const onclick = () => hub.request("JOIN", { channel: name }).then(() => joined(name), (error) => toast(error.message));
    return h("button", { type: "button", "data-key": name, onclick }, `Join ${harmless(name)}`);
  }

  async function refresh() {
    const { list } = await hub.request("LIST_CHANNELS");
    const open = list.filter((channel) => !channel.joined && !channel.invite_only).sort((a, b) => b.agents - a.agents);
    patch(
      channels,
      open.length > 0 && empty("Or join a channel", "You see a channel, and can write to it, once you belong to it."),
      h("div", { class: "conv-joinable" }, open.slice(0, CHANNELS_OFFERED).map(joinButton)),
    );
    return list;
  }

  async function open() {
    recipient.focus();
    const [all, { agents }] = await Promise.all([refresh(), hub.request("OVERVIEW")]);
    const known = [...agents.filter(({ id }) => id !== hub.me.agent_id), ...all.filter((channel) => channel.joined)];
    patch(names, known.map(({ id, name, kind }) => h("option", { value: kind === "guest" ? id : name })));
  }

  return {
    nodes: [h("header", { class: "conv-head" }, backLink(href()), h("h1", {}, "New conversation")), box.node, names, channels],
    place,
    // These only make suggestions, and the shell says when the hub is away.
    open: () => open().catch(() => {}),
    refresh: () => refresh().catch(() => {}),
    destroy: box.destroy,
  };
}

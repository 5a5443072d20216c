// The open conversation or thread: its heading, its messages and the box to write in.
import { h, patch } from "../dom.js";
import { composer } from "./composer.js";
import { isUnread } from "./message.js";
import { href } from "./places.js";
import { Timeline } from "./timeline.js";
import { harmless, memberName, titleOf } from "./words.js";

const ABOUT = { channel: "Channel", hive: "Hive", wall: "Announcements", direct: "Direct mail" };

function about({ kind, mine, ended }) {
  if (ended) return `This ${kind} has ended`;
  return mine ? ABOUT[kind] : "Looking here marks nothing read";
}

export const backLink = (target, className = "conv-back conv-phone") =>
  h("a", { class: className, href: target, "aria-label": "Back" }, "←");

/** Whom a message that is no reply goes to, as the composer's options. */
function addressing(me, conversation, thread) {
  const { kind, channel, members, mine } = conversation;
  if (kind === "wall") return { placeholder: "Choose Reply to answer an announcement", address: () => null };
  if (kind === "direct" && !mine) {
    const reachable = members.filter((each) => each.kind !== "hub");
    const recipient = h("select", {}, reachable.map((each) => h("option", { value: each.id }, memberName(each))));
    return { recipient, placeholder: "Step in: this goes as your own direct mail", address: () => ({ to: recipient.value }) };
  }
  const other = kind === "direct" && (members.find(({ id }) => id !== me) ?? members[0]);
  const to = other ? other.id : channel;
  if (thread) return { placeholder: "Reply in this thread", address: () => ({ to, in_reply_to: thread }) };
  return { placeholder: `Write to ${harmless(other ? other.name : channel)}`, address: () => ({ to }) };
}

/** `conversation` is its entry in the list, which may lack an old one: that can be read and replied to. */
export function conversationPane(hub, { key, at, thread }, conversation) {
  const me = hub.me.agent_id;
  const isPost = (message) => message.to.startsWith("#");
  const marked = new Set();

  function awaitsMe(message) {
    if (!isPost(message)) return message.to === me && isUnread(message);
    // Reading a post reads all before it, which a thread does not show.
    return message.from !== me && conversation?.unread > 0 && !thread;
  }

  function seen(messages) {
    if (document.visibilityState !== "visible") return;
    const ids = messages.filter((message) => awaitsMe(message) && !marked.has(message.msg_id)).map((message) => message.msg_id);
    if (!ids.length) return;
    for (const id of ids) marked.add(id);
    hub.request("READ", { msg_ids: ids }).catch(() => ids.forEach((id) => marked.delete(id)));
  }

  function firstUnread(messages) {
    const unread = messages.filter(awaitsMe);
    return (unread.length && isPost(unread[0]) ? unread.slice(-conversation.unread) : unread)[0]?.msg_id;
  }

  const place = href(key, thread && "thread", thread);
  const replyOnly = { placeholder: "Choose Reply on a message", address: () => null };
  const box = composer(hub, { place, ...(conversation ? addressing(me, conversation, thread) : replyOnly) });
  const timeline = new Timeline(hub, thread ? { thread } : { conversation: key }, {
    canReply: (message) => (isPost(message) ? !conversation?.ended : message.from === me || (message.to === me && message.from_kind !== "hub")),
    reply: box.replyTo,
    openThread: thread ? null : (message) => (location.hash = href(key, "thread", message.msg_id)),
    changed: () => timeline.refresh(),
    startAt: firstUnread,
    seen,
  });
  const header = h("header", { class: "conv-head" });

  function draw() {
    const fromHub = conversation?.mine && conversation.members.some(({ kind }) => kind === "hub");
    box.node.hidden = !!(fromHub || conversation?.ended);
    const title = conversation ? titleOf(conversation, me) : "Conversation";
    patch(
      header,
      thread ? backLink(href(key, "at", thread), "conv-back") : backLink(href()),
      h("h1", {}, thread ? `Thread in ${title}` : title),
      h("span", { class: "conv-quiet" }, conversation && about(conversation)),
    );
  }

  draw();
  return {
    nodes: [header, timeline.node, box.node],
    place,
    open: () => timeline.open(at),
    showLatest: () => timeline.showLatest(),
    refresh(latest) {
      conversation = latest ?? conversation;
      draw();
      return timeline.refresh();
    },
    destroy() {
      timeline.destroy();
      box.destroy();
    },
  };
}

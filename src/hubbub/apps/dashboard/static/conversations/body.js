// A message's body: folded while it is long, and never more than the page can lay out quickly.
import { h } from "../dom.js";
import { codeBlock, isDiff } from "./code.js";
import { indented } from "./json.js";
import { markdown } from "./markdown.js";
import { decoded, save } from "./saving.js";
import { harmless, size } from "./words.js";

const FOLDED_LINES = 30;
const FOLDED_CHARS = 3000;
const MARKDOWN_CHARS = 50_000;
const SHOWN_CHARS = 200_000;

function drawn(source, type) {
  const text = harmless(source);
  if (type === "json" || isDiff(text)) return codeBlock(text);
  return (type === "text" && text.length <= MARKDOWN_CHARS && markdown(text)) || h("p", { class: "md-plain" }, text);
}

const button = (label, onclick) => h("button", { type: "button", class: "conv-link", onclick }, label);

/** `type` is a content type, or `source` for text as it was typed. */
export function messageBody({ msg_id: id, content }, type) {
  if (type === "bytes") {
    const bytes = Math.floor((content.replace(/=?=$/, "").length * 3) / 4);
    const label = `Download ${size(bytes)} of binary data`;
    return h("div", { class: "msg-body" }, button(label, () => save(`${id}.bin`, [decoded(content)])));
  }
  const whole = type === "json" ? indented(content) : content;
  const start = whole.slice(0, FOLDED_CHARS).split("\n", FOLDED_LINES).join("\n");
  const text = h("div", { class: "msg-text" }, drawn(start, type));
  const body = h("div", { class: "msg-body" }, text);
  if (!whole.slice(start.length).trim()) return body;

  const unfold = whole.length > SHOWN_CHARS ? "Show the first 200,000 characters" : "Show all";
  const toggle = button(unfold, () => {
    const folded = text.classList.toggle("folded");
    text.replaceChildren(drawn(folded ? start : whole.slice(0, SHOWN_CHARS), type));
    toggle.textContent = folded ? unfold : "Show less";
    if (folded) toggle.scrollIntoView({ block: "nearest" });
  });
  const download = button(`Download (${content.length.toLocaleString()} characters)`, () =>
    save(`${id}.${type === "json" ? "json" : "txt"}`, [content]),
  );
  text.classList.add("folded");
  body.append(h("div", { class: "msg-fold" }, toggle, download));
  return body;
}

// Markdown as DOM nodes, built from markdown-it's tokens. No text is ever parsed as HTML.
import { h } from "../dom.js";
import MarkdownIt from "../vendor/markdown-it.js";
import { codeBlock } from "./code.js";
import { harmless } from "./words.js";

const MAX_NESTING = 20;
const MAX_TOKENS = 10_000;
const TAGS = new Set("p blockquote ul ol li table thead tbody tr th td em strong s".split(" "));

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true, maxNesting: MAX_NESTING });
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);
// A line such as `[1]: https://…` would vanish, and the person should see all that an agent does.
parser.disable("reference");

function link(href, ...children) {
  if (!parser.validateLink(href)) return h("span", {}, ...children);
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, ...children);
}

function opened(token) {
  if (token.type === "link_open") return link(token.attrGet("href"));
  // Not a real heading: a body has no place in the outline of the page.
  if (token.type === "heading_open") return h("p", { class: "md-heading" });
  const node = h(TAGS.has(token.tag) && !token.hidden ? token.tag : "span", {});
  if (token.tag === "ol") node.start = token.attrGet("start") ?? 1;
  const align = /right|center/.exec(token.attrGet("style") ?? "");
  if (align) node.className = `md-${align[0]}`;
  return node;
}

function leaf(token) {
  // Entities such as &#x202e; are decoded by now.
  const text = harmless(token.content);
  switch (token.type) {
    case "inline":
      return build(token.children);
    case "fence":
    case "code_block":
      return codeBlock(text, token.info.trim().split(/\s/)[0]);
    case "code_inline":
      return h("code", {}, text);
    case "softbreak":
    case "hardbreak":
      return h("br", {});
    case "hr":
      return h("hr", {});
    case "image":
      return link(token.attrGet("src"), `[image: ${text || token.attrGet("src")}]`);
    default:
      return text;
  }
}

function build(tokens) {
  const open = [document.createDocumentFragment()];
  for (const token of tokens) {
    if (token.nesting < 0) {
      open.pop();
      continue;
    }
    const node = token.nesting > 0 ? opened(token) : leaf(token);
    open.at(-1).append(node);
    if (token.nesting > 0) open.push(node);
  }
  return open[0];
}

/** At most this many table cells. The parser pads short rows, so a short text can ask for very many. */
function mostCells(text) {
  let cells = 0;
  let columns = 0;
  for (const line of text.split("\n")) {
    if (/^[ \t]*$/.test(line)) columns = 0;
    else if (/^[\s>|:-]+$/.test(line)) columns = Math.max(columns, line.split("|").length - 1);
    cells += columns;
  }
  return cells;
}

/** Return the nodes for `text`, or null if it has too many parts or levels to lay out quickly. */
export function markdown(text) {
  if (mostCells(text) > text.length) return null;
  const blocks = parser.parse(text, {});
  const tokens = blocks.flatMap((token) => [token, ...(token.children ?? [])]);
  if (tokens.length > MAX_TOKENS) return null;
  let depth = 0;
  // The parser drops what is nested deeper than its limit.
  for (const token of tokens) if ((depth += token.nesting) >= MAX_NESTING - 1) return null;
  return build(blocks);
}

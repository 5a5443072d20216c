// Code blocks and diffs.
import { h } from "../dom.js";

const COLOURED_LINES = 2000;
const DIFF_START = /^(diff --git |--- .*\n\+\+\+ .*\n@@ )/;

export const isDiff = (text) => DIFF_START.test(text);

function lineKind(line) {
  if (/^(diff |index |--- |\+\+\+ )/.test(line)) return "file";
  return { "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "same";
}

export function codeBlock(text, language = "") {
  const diff = language === "diff" || language === "patch" || isDiff(text);
  const lines = text.replace(/\n$/, "").split("\n");
  const code = h("code", {});
  if (diff) {
    for (const line of lines.splice(0, COLOURED_LINES)) {
      code.append(h("span", { class: `diff-line diff-${lineKind(line)}` }, `${line}\n`));
    }
  }
  code.append(lines.join("\n"));
  return h("pre", { class: diff ? "code-block diff" : "code-block" }, code);
}

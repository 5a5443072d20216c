// Building the page. Text from the hub only ever becomes text nodes and attribute values.

const SVG = "http://www.w3.org/2000/svg";
const TOAST_MS = 5000;
const KINDS = { model: "agent" };

/**
 * An element. `props` are attributes, except `onclick` and the like (functions), `dataset` and `style` (objects) and `value`.
 * Null and false are left out, among props and children alike.
 */
export function h(tag, props, ...children) {
  return fill(document.createElement(tag), props, children);
}

/** As `h`, for SVG. */
export function svg(tag, props, ...children) {
  return fill(document.createElementNS(SVG, tag), props, children);
}

function fill(element, props, children) {
  element.append(...nodes(children));
  for (const [name, value] of Object.entries(props ?? {})) {
    if (value == null) continue;
    if (name.startsWith("on")) element[name.toLowerCase()] = value;
    else if (name === "dataset") Object.assign(element.dataset, value);
    else if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else if (name === "value") element.value = value;
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name === "className" ? "class" : name, value === true ? "" : value);
  }
  return element;
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/**
 * Makes `parent` hold `children`, keeping the nodes it has where it can, so that focus, scroll and selection survive.
 * An element with `data-key` is matched by that key; the rest by order. Of handlers, only `onclick` is carried over.
 */
export function patch(parent, ...children) {
  const old = [...parent.childNodes];
  const keyed = new Map(old.filter(keyOf).map((node) => [keyOf(node), node]));
  const plain = old.filter((node) => !keyOf(node));
  const wanted = nodes(children).map((node) => {
    const match = keyOf(node) ? keyed.get(keyOf(node)) : plain.shift();
    keyed.delete(keyOf(node));
    return match?.nodeName === node.nodeName ? become(match, node) : node;
  });
  const kept = new Set(wanted);
  for (const node of old) if (!kept.has(node)) node.remove();

  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  // Moving a node drops its focus.
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
}

function keyOf(node) {
  return node.dataset?.key;
}

function become(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }
  // Whether a <details> is open is the reader's choice.
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (name === "open" || node.getAttribute(name) === value) continue;
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  patch(node, [...model.childNodes]);
  return node;
}

/** A length of time in its largest unit, such as "5 min". */
export function span(ms) {
  const seconds = Math.max(0, ms / 1000);
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

/** How long ago the time `ms` (since the epoch) was. */
export function ago(ms) {
  const passed = Date.now() - ms;
  return passed < 60_000 ? "just now" : `${span(passed)} ago`;
}

/** A <time> that reads as `ago` and shows the full date on hover. */
export function when(ms) {
  const date = new Date(ms);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, ago(ms));
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** What stands in for a list with nothing in it. Text between backticks in `hint` is set as code. */
export function empty(title, hint) {
  const parts = typeof hint === "string" ? hint.split("`").map((part, i) => (i % 2 ? h("code", null, part) : part)) : hint;
  return h("div", { class: "empty" }, h("strong", null, title), hint && h("p", null, parts));
}

export function toast(text) {
  const note = h("div", { class: "toast" }, text);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** `tone` is `accent`, `good`, `warn`, `bad` or nothing. */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

export function kindBadge(kind) {
  return badge(KINDS[kind] ?? kind, `kind-${kind}`);
}

/** A titled panel. `tools` go at the right of the title. */
export function card(title, body, ...tools) {
  return h("section", { class: "card", "aria-label": title }, h("header", null, h("h2", null, title), tools), body);
}

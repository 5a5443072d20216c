// Addresses in this view: KEY, KEY/at/ID (a message in its context), KEY/thread/ID and `new`.

export const NEW = "new";

export function parsePlace([param = ""]) {
  const [, key, how, id] = /^(.*?)(?:\/(at|thread)\/(m\d+))?$/s.exec(param);
  return { key, at: how === "at" ? id : null, thread: how === "thread" ? id : null };
}

export function href(key = "", how = null, id = null) {
  return `#/conversations/${encodeURIComponent(key)}${how ? `/${how}/${id}` : ""}`;
}

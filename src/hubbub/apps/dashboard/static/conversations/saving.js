// Downloads. What others sent is saved as plain bytes, so that the browser never runs it.
import { h } from "../dom.js";

const PIECE_BYTES = 1024 * 1024;

export function decoded(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

export function save(name, parts) {
  const url = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export async function saveAttachment(hub, message, index) {
  const { name, size } = message.attachments[index];
  const parts = [];
  for (let offset = 0; offset < size; offset += parts.at(-1).length) {
    const fields = { msg_id: message.msg_id, index, offset, length: PIECE_BYTES, oversee: true };
    parts.push(decoded((await hub.request("ATTACHMENT", fields)).data));
    if (!parts.at(-1).length) throw new Error(`The hub sent only ${offset} of ${size} bytes.`);
  }
  save(name, parts);
}

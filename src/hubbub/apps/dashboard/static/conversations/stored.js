// What outlives a reload of this tab. Not localStorage: another program may get this port later.
const PREFIX = "hubbub.conversations.";
const remembered = new Map();

export function load(name) {
  if (remembered.has(name)) return remembered.get(name);
  try {
    return JSON.parse(sessionStorage.getItem(PREFIX + name));
  } catch {
    return null;
  }
}

export function store(name, value) {
  remembered.set(name, value);
  try {
    sessionStorage.removeItem(PREFIX + name);
    if (value !== null) sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // Storage is full or off. The value still lasts as long as the page.
  }
}

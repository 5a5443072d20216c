// JSON laid out to be read. Only white space is added: parsing it would round long numbers and drop repeated keys.

const FITS_A_LINE = 40;
const MOST_CHARS = 50_000;
const DEEPEST = 12;
const STRUCTURE = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;

/** Text that is short, huge, already laid out or not JSON comes back as it is. */
export function indented(text) {
  if (text.length <= FITS_A_LINE || text.length > MOST_CHARS || text.trim().includes("\n") || !isJson(text)) return text;
  let depth = 0;
  const newline = (step) => `\n${"  ".repeat(Math.min((depth += step), DEEPEST))}`;
  return text.replace(STRUCTURE, (token) => {
    if (token === "{" || token === "[") return token + newline(1);
    if (token === "}" || token === "]") return newline(-1) + token;
    if (token === ",") return token + newline(0);
    return token === ":" ? ": " : token.trim();
  });
}

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

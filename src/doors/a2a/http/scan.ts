import type { Count } from '../gate/request-memory.ts'

const [QUOTE, BACKSLASH, BRACE, BRACKET, COMMA, COLON] = Buffer.from('"\\{[,:')

/** Counts what a JSON text holds, at a small part of the cost of parsing it. The text need not be valid. */
export function scanJson(json: string, count: Count): void {
  for (let at = 0; at < json.length; at++) {
    const code = json.charCodeAt(at)
    if (code === QUOTE) at = endOfString(json, at)
    else if (code === BRACE || code === BRACKET) count('container')
    else if (code === COMMA || code === COLON) count('value')
  }
}

function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let backslashes = 0
    while (json.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++
    if (backslashes % 2 === 0) return at
  }
  return json.length
}

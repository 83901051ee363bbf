/** A message that is one byte too long makes the hub hang up, so every report is measured first. */
import type { Json } from '../../../../machines/vocabulary.ts'

/** The bytes that SignalR adds to a message: its type, method name, invocation id and terminator. */
const FRAME_BYTES = 100

/** The bytes that are left in a message beside this argument. Negative, if it is too long. */
export function roomBeside(argument: Json, maxMessageBytes: number): number {
  return maxMessageBytes - FRAME_BYTES - bytesOf(argument)
}

export function bytesOf(value: Json): number {
  return Buffer.byteLength(JSON.stringify(value))
}

/** The longest start of the text that takes at most `bytes` inside a JSON string. No character is split. */
export function cut(text: string, bytes: number): string {
  let length = 0
  let left = bytes
  for (const character of text) {
    left -= isPlain(character) ? 1 : bytesOf(character) - 2
    if (left < 0) break
    length += character.length
  }
  return text.slice(0, length)
}

/** Splits the text into pieces that each take at most `bytes` inside a JSON string. */
export function split(text: string, bytes: number): string[] {
  const pieces = []
  let rest = text
  do {
    const piece = cut(rest, bytes) || rest
    pieces.push(piece)
    rest = rest.slice(piece.length)
  } while (rest)
  return pieces
}

/** Builds an argument around as much of the text as one message holds. */
export function fit<Argument extends Json>(
  text: string,
  maxMessageBytes: number,
  build: (text: string, isCut: boolean) => Argument,
): Argument {
  const whole = build(text, false)
  if (roomBeside(whole, maxMessageBytes) >= 0) return whole
  return build(cut(text, roomBeside(build('', true), maxMessageBytes)), true)
}

function isPlain(character: string): boolean {
  return character >= ' ' && character <= '~' && character !== '"' && character !== '\\'
}

/** Keeps the node's own credentials out of whatever it stores, logs or sends. */
import type { ArtifactPart, Caller } from '../../machines/vocabulary.ts'
import { isMapping } from './json.ts'

export const MASK = '[redacted]'
/** Anything shorter turns up in ordinary text, which masking would then corrupt. */
export const MIN_SECRET_LENGTH = 8

export class Secrets {
  #values: readonly string[] = []

  constructor(values: Iterable<string> = []) {
    this.add(values)
  }

  add(values: Iterable<string>): void {
    // Longest first, so that a secret which contains another is masked whole.
    this.#values = [...new Set([...this.#values, ...values])]
      .filter((value) => value.length >= MIN_SECRET_LENGTH)
      .toSorted((a, b) => b.length - a.length)
  }

  /**
   * The secrets to mask in a caller's tasks: none, unless it has `full` access. A confined agent cannot reach
   * any secret, and masking its text would let the caller test guesses at one, a character at a time.
   */
  for(caller: Caller): Secrets {
    return caller.access === 'full' ? this : NO_SECRETS
  }

  mask(text: string): string {
    return this.#values.reduce((masked, secret) => masked.replaceAll(secret, MASK), text)
  }

  /** Masks every string in a JSON value, the names of its fields included. */
  maskAll<Value>(value: Value): Value {
    if (this.#values.length === 0 || !this.#occurIn(value)) return value
    return JSON.parse(JSON.stringify(value), (_key, item: unknown) => {
      if (typeof item === 'string') return this.mask(item)
      if (!isMapping(item)) return item
      return Object.fromEntries(Object.entries(item).map(([name, field]) => [this.mask(name), field]))
    }) as Value
  }

  /** Masks a file's bytes, which `maskAll` cannot see through their base64. */
  maskFile<File extends ArtifactPart>(part: File): File {
    if (!('raw' in part) || this.#values.length === 0) return part
    return { ...part, raw: btoa(atob(part.raw).replaceAll(this.#bytePattern(), MASK)) }
  }

  /** Masks a file of any length. A secret can span two pieces, so the end of each piece waits for the next. */
  async *maskStream(pieces: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    if (this.#values.length === 0) return yield* pieces
    const pattern = this.#bytePattern()
    const longest = Math.max(...this.#values.map((secret) => Buffer.byteLength(secret)))
    const masked = (bytes: string) => Buffer.from(bytes.replaceAll(pattern, MASK), 'latin1')
    let held = ''
    for await (const piece of pieces) {
      const bytes = held + piece.toString('latin1')
      let end = Math.max(0, bytes.length - longest)
      for (const { index, 0: secret } of bytes.matchAll(pattern)) {
        if (index < end && index + secret.length > end) end = index
      }
      yield masked(bytes.slice(0, end))
      held = bytes.slice(end)
    }
    yield masked(held)
  }

  /** How many characters at the end of streamed text could be the start of a secret. */
  unsafeTail(text: string): number {
    let longest = 0
    for (const secret of this.#values) {
      for (let length = Math.min(secret.length - 1, text.length); length > longest; length--) {
        const start = text.length - length
        if (text[start] === secret[0] && secret.startsWith(text.slice(start))) longest = length
      }
    }
    return longest
  }

  /** Looks at each string that the value's JSON would hold, without the cost of writing that JSON. */
  #occurIn(value: unknown): boolean {
    if (typeof value === 'string') return this.#values.some((secret) => value.includes(secret))
    if (Array.isArray(value)) return value.some((item) => this.#occurIn(item))
    if (!isMapping(value)) return false
    if (typeof value.toJSON === 'function') return this.#occurIn(JSON.parse(JSON.stringify([value])))
    return Object.keys(value).some((name) => this.#occurIn(name) || this.#occurIn(value[name]))
  }

  /** Finds the secrets in bytes that were read as Latin-1. */
  #bytePattern(): RegExp {
    const secrets = this.#values.map((secret) => RegExp.escape(Buffer.from(secret).toString('latin1')))
    return new RegExp(secrets.join('|'), 'g')
  }
}

const NO_SECRETS = new Secrets()

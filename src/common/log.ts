import type { JsonObject } from '../../machines/vocabulary.ts'

type Level = 'debug' | 'info' | 'warn' | 'error'

/** Fields must never hold a prompt, an answer or a credential. */
export interface Log extends Record<Level, (message: string, fields?: JsonObject) => void> {
  /** Drops the entries that it keeps about any of these ids. An error from a model or a tool can quote a prompt. */
  readonly forget?: (ids: readonly string[]) => void
}

import type { JsonObject } from '../../machines/vocabulary.ts'

type Level = 'debug' | 'info' | 'warn' | 'error'

/** Fields must never hold a prompt, an answer or a credential. */
export interface Log extends Record<Level, (message: string, fields?: JsonObject) => void> {
  /**
   * Drops the buffered entries that mention any of these ids, since a model's or a tool's error can quote a
   * prompt.
   */
  readonly forget?: (ids: readonly string[]) => void
}

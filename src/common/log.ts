import type { JsonObject } from '../../machines/vocabulary.ts'

/** Fields must never hold a prompt, an answer or a credential. */
export type Log = Record<'debug' | 'info' | 'warn' | 'error', (message: string, fields?: JsonObject) => void>

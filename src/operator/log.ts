/** The node's log: JSON lines on stderr, which dsh's own logger never reaches, and the latest entries in memory. */
import type { JsonObject } from '../../machines/vocabulary.ts'
import type { Log } from '../common/log.ts'
import type { Secrets } from '../common/secrets.ts'
import type { LogEntry, LogLevel } from './api.ts'

export interface NodeLog extends Log {
  /** The last `bufferSize` entries, oldest first. */
  recent(): LogEntry[]
}

export interface LogOptions {
  readonly secrets: Secrets
  readonly bufferSize: number
  /** Gets every entry above `debug`. */
  readonly write?: (line: string) => void
}

// The console, unlike the bare stream, survives a reader that has closed the pipe.
export function createLog({ secrets, bufferSize, write = console.error }: LogOptions): NodeLog {
  const ring: (LogEntry | undefined)[] = []
  let count = 0

  const at = (level: LogLevel) => (text: string, details?: JsonObject) => {
    const time = new Date().toISOString()
    const message = secrets.mask(text)
    const fields = secrets.maskAll(details)
    ring[count % bufferSize] = { seq: count + 1, time, level, message, fields }
    count++
    if (level !== 'debug') write(JSON.stringify({ time, level, source: 'a2a-node', message, fields }))
  }

  return {
    debug: at('debug'),
    info: at('info'),
    warn: at('warn'),
    error: at('error'),
    recent: () =>
      [...ring.slice(count % bufferSize), ...ring.slice(0, count % bufferSize)].filter(
        (entry) => entry !== undefined,
      ),
    forget(ids) {
      const erased = new Set<unknown>(ids)
      const isErased = (entry?: LogEntry) =>
        Object.values(entry?.fields ?? {}).some((value) => erased.has(value))
      // Once retention has removed a task, only its audit lines tell which conversation it was in.
      for (const entry of ring.filter(isErased)) if (entry?.fields?.taskId) erased.add(entry.fields.taskId)
      for (const [index, entry] of ring.entries()) if (isErased(entry)) ring[index] = undefined
    },
  }
}

/** dsh's sessions as they look from outside the plugin. */
import { globSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { zstdDecompressSync } from 'node:zlib'
import { temporaryDirectory } from './cleanup.ts'
import type { Dsh } from './dsh.ts'
import { until } from './wait.ts'

const WATCHER = `export function apply(ctx) {
  ctx.on('agent/created', ({ agent }) => console.log('agent opened', agent.id))
  ctx.on('agent/disposed', ({ agent }) => console.log('agent closed', agent.id))
}`

/** A patch entry for a small plugin that prints when dsh opens or closes an agent. */
export function agentWatcher() {
  const name = join(temporaryDirectory(), 'agent-watcher.mjs')
  writeFileSync(name, WATCHER)
  return { insert: [{ id: 'agent-watcher', name }] }
}

/** Resolves once dsh has closed every agent that it opened. dsh must have been started with `agentWatcher`. */
export function allAgentsClosed(dsh: Dsh) {
  const count = (pattern) => dsh.process.stdout.match(pattern)?.length ?? 0
  return until(() => count(/^agent opened/gm) > 0 && count(/^agent opened/gm) === count(/^agent closed/gm))
}

export function sessionFiles(dsh: Dsh) {
  return globSync(join(dsh.home, 'sessions/*/*/session.jsonl.zstd'))
}

/** The text of a session's log, which has one compressed frame for each write. */
export function readSession(path: string) {
  let text = ''
  for (let rest = readFileSync(path); rest.length > 0;) {
    const { buffer, engine } = zstdDecompressSync(rest, { info: true }) as any
    text += buffer
    rest = rest.subarray(engine.bytesWritten)
  }
  return text
}

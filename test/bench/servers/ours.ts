/** Our server as shipped (auth, validation, machines, fsync), with an instant agent behind the harness port. */
import { setTimeout } from 'node:timers/promises'
import { textOf } from '../../../machines/vocabulary.ts'
import { A2aDoor } from '../../../src/doors/a2a/door.ts'
import { manifest } from '../../../src/common/package.ts'
import { credentialsOf, loadConfig, runtimeSettingsOf } from '../../../src/config/config.ts'
import { Settings } from '../../../src/config/settings.ts'
import { openJournal } from '../../../src/journal/open.ts'
import { createLog } from '../../../src/operator/log.ts'
import { watchNode } from '../../../src/operator/operations.ts'
import { Lifetime } from '../../../src/common/lifetime.ts'
import { systemClock } from '../../../src/common/clock.ts'
import type { Agent, AgentHost } from '../../../src/runtime/ports/agents.ts'
import { Runtime } from '../../../src/runtime/runtime.ts'
import { Secrets } from '../../../src/common/secrets.ts'
import { CLIENT } from '../client.ts'
import { rate } from '../measure.ts'
import { serve, settings } from './control.ts'
import { echo, streamFor } from './script.ts'

const agent: Agent = {
  async run(given, turn) {
    const prompt = textOf(given.takeMessage())
    if (prompt === 'hang') return new Promise(() => {})
    const chunks = streamFor(prompt)
    if (!chunks) return { kind: 'completed', answer: echo(prompt) }
    let answer = ''
    for await (const chunk of chunks) {
      answer += chunk
      turn.text(chunk)
    }
    return { kind: 'completed', answer }
  },
  stop() {},
  flush: async () => 1,
  dispose: async () => {},
}
const place = async () => ({ cwd: settings.directory, presetId: null })
// The runtime tells agents apart by identity, so each conversation gets an object of its own.
const agents: AgentHost = { place, locate: place, open: async () => ({ ...agent }) }

/** Some rows fail tasks on purpose. */
const reportErrors = (line: string) =>
  line.includes('"level":"error"') && !line.includes('"a task ended') && console.error(line)

const startedAt = performance.now()
const { row = {} } = settings
const loaded = loadConfig(
  {
    ...row,
    server: { port: 0, ...row.server },
    auth: { clients: [CLIENT], ...row.auth },
    // The stock server has no limit on concurrency, so ours gets a slot for each client.
    agent: { maxConcurrentTasks: 64, ...row.agent },
  },
  { DSH_HOME: settings.directory },
)
const inForce = new Settings(loaded)
const { config } = inForce
const secrets = new Secrets(credentialsOf(config))
const log = createLog({ secrets, bufferSize: config.hub.logBufferSize, write: reportErrors })
const runtime = new Runtime({
  settings: runtimeSettingsOf(config),
  openJournal: () => openJournal(config),
  agents,
  clock: systemClock,
  log,
  secrets,
})
const door = new A2aDoor({ node: runtime, settings: config, clock: systemClock, log, secrets })
const doors = { a2a: door, hub: { status: () => ({ state: 'off' }) } }
const versions = { version: manifest.version, dshVersion: manifest.devDependencies['@deepseek-ai/dsh'] }
const lifetime = new Lifetime(log)
const operations = watchNode({
  runtime,
  settings: inForce,
  settingsProblems: () => [],
  log,
  lifetime,
  doors,
  sessions: agents,
  clock: systemClock,
  versions,
})
await runtime.start()
await door.open()
await operations.open()

const caller = { door: 'a2a', tenant: '', authenticated: true, id: CLIENT.id, access: 'full' } as const

serve(
  { ...door.status(), startUpMs: performance.now() - startedAt },
  {
    /** Runs tasks without the HTTP in between, and answers with a thousand of their ids, evenly spread. */
    async fill(tasks: number, contextId?: string) {
      const ids: string[] = []
      let done = 0
      await rate(tasks, 256, async () => {
        const message = { messageId: crypto.randomUUID(), parts: [{ text: 'How are you?' }] }
        const { id } = await runtime.settled((await runtime.submit({ caller, message, contextId })).task)
        if (done++ % Math.ceil(tasks / 1000) === 0) ids.push(id)
      })
      return ids
    },
    operator: (method: string, request: object) => operations.operator[method](request),
    async indexed() {
      while (await runtime.journal.search.indexBatch());
    },
    async tasksEnded() {
      while (runtime.status().openTasks > 0) await setTimeout(1)
    },
    async idle() {
      while (runtime.status().loadedConversations > 0) await setTimeout(1)
    },
  },
)

/**
 * Homes with many stored conversations, made in seconds. Each has had one task. Its journal rows are written by the real
 * runtime, and its session is a copy of one that real dsh wrote for that task, so any of them can be continued.
 * A home begins as an earlier version of the plugin left it, and its first start upgrades it.
 */
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { systemClock } from '../../src/common/clock.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { loadConfig, runtimeSettingsOf } from '../../src/config/config.ts'
import { openJournal } from '../../src/journal/open.ts'
import { createLog } from '../../src/operator/log.ts'
import type { AgentHost } from '../../src/runtime/ports/agents.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { SessionCopies, STOCK_STORAGE, templateOf } from '../support/session-copies.ts'
import { CLIENT } from './client.ts'
import { launchNode } from './dsh.ts'
import { startModel } from './instant-model.ts'
import { scratchDirectory } from './launch.ts'
import { rate, shared } from './measure.ts'

const PROMPT = 'How are you?'
const CALLER = { door: 'a2a', tenant: '', authenticated: true, id: CLIENT.id, access: 'full' } as const

export const storedContext = (position: number) => `stored-${position}`

const template = shared(async () => {
  using root = scratchDirectory()
  {
    await using model = await startModel()
    await using node = await launchNode(model.url, {}, STOCK_STORAGE, { root: root.path })
    await node.send(PROMPT)
  }
  return templateOf(join(root.path, 'home'))
})

/** The result's `root` is for `launchNode` or `launchBareLoop`. */
export async function storedHome(conversations: number) {
  using stack = new DisposableStack()
  const root = stack.use(scratchDirectory()).path
  const [home, cwd] = [join(root, 'home'), join(root, 'workspace')]
  mkdirSync(cwd)
  const { header, record } = await template()
  const copies = new SessionCopies(home, await template(), cwd)
  const place = async () => ({ cwd, presetId: header.agentPreset })
  const agents: AgentHost = {
    place,
    locate: place,
    async open({ binding }) {
      copies.add(binding.sessionId)
      return {
        run: async () => ({ kind: 'completed', answer: 'Well, thank you.' }),
        flush: async () => record.rows.title.seq + 1,
        stop() {},
        dispose: async () => {},
      }
    },
  }
  await runTasks(home, agents, conversations)
  copies.finish()
  const kept = stack.move()
  return { root, [Symbol.dispose]: () => kept.dispose() }
}

async function runTasks(home: string, agents: AgentHost, count: number) {
  const row = { auth: { clients: [CLIENT] }, agent: { maxConcurrentTasks: 64 } }
  const config = loadConfig(row, { DSH_HOME: home })
  const secrets = new Secrets([])
  const runtime = new Runtime({
    settings: runtimeSettingsOf(config),
    openJournal: () => openJournal(config),
    agents,
    clock: systemClock,
    log: createLog({ secrets, bufferSize: 1, write() {} }),
    secrets,
  })
  await runtime.start()
  let position = 0
  await rate(count, 64, async () => {
    const message = { messageId: crypto.randomUUID(), parts: [{ text: PROMPT }] }
    const { task } = await runtime.submit({ caller: CALLER, message, contextId: storedContext(position++) })
    const { state } = await runtime.settled(task)
    if (state !== 'completed') throw new Error(`a stored task is ${state}`)
  })
  await runtime.stop()
}

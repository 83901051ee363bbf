import { cpSync, existsSync, readFileSync, renameSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { DSH_BIN, prepareDsh, startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { converse, typeInUi, ui, useTool } from './support.ts'

describe('when dsh goes down', () => {
  test.each(['restart', 'reload'] as const)(
    'a %s continues the running task, and fails none',
    async (goDown) => {
      const name = join(import.meta.dirname, 'closing-plugin.ts')
      const patch = [{ insert: [{ id: 'closing', name }] }]
      const dsh = await startDsh({ config: { agent: { maxConcurrentTasks: 1 } }, patch })
      let client = await dsh.client()
      const held = dsh.model.hold()
      const running = await client.submit(held.prompt)
      await held.reached()
      const prompts = [marker(), marker()]
      const queued = [
        await client.submit(prompts[0]!, { contextId: running.contextId }),
        await client.submit(prompts[1]!),
      ]

      await dsh[goDown]()
      // The reload of another plugin is no shutdown for the one that watches.
      expect(dsh.output.match(/^closing.*/m)?.[0]).toBe(
        goDown === 'restart' ? 'closing with running agents and a store' : undefined,
      )
      client = await dsh.client()
      held.release()
      expect(answerOf(await client.settled(running.id))).toBe('released')
      const answers = await Promise.all(queued.map(async ({ id }) => answerOf(await client.settled(id))))
      expect(answers).toEqual(prompts.map((prompt) => `echo: ${prompt}`))
      for (const prompt of prompts) expect(dsh.model.requestsFor(prompt)).toHaveLength(1)
      expect(dsh.log.filter(({ level }) => level === 'warn' || level === 'error')).toEqual([])
    },
  )

  test.each(['resumed', 'borrowed'])(
    'a prompt that was queued at a crash is given once to the %s agent',
    async (how) => {
      const dsh = await startDsh()
      const { contextId, sessionId, log } = await converse(dsh, await dsh.client())
      const person = dsh.model.hold()
      await typeInUi(dsh, sessionId, person.prompt)
      await person.reached()
      const { size } = statSync(log)
      const prompt = marker()
      await (await dsh.client()).submit(prompt, { contextId })
      await until(() => statSync(log).size > size)
      await dsh.kill()

      await dsh.start()
      if (how === 'borrowed') await ui(dsh, 'session.models', { sessionId })
      await (await dsh.client()).send('recall', { contextId })
      expect(dsh.model.requests.at(-1)!.prompts.filter((text) => text === prompt)).toHaveLength(1)
    },
  )
})

describe('a profile without the UI', () => {
  test('runs tasks, and waits for a subagent that runs as a job', async () => {
    const dsh = await startDsh({ ui: false })
    const client = await dsh.client()
    const child = dsh.model.hold()
    const prompt = marker()
    const fork = {
      tool: 'subagent_fork',
      arguments: { description: 'work', prompt: child.prompt, run_in_background: true },
    }
    dsh.model.on(prompt, ({ toolResults }) => (toolResults.length > 0 ? 'waiting' : fork))
    const { id } = await client.submit(prompt)
    await until(async () => answerOf(await client.get(id)) === 'waiting')
    child.release()
    expect(answerOf(await client.settled(id))).toMatch(/^echo: background job subagent-1 /)
  })

  test('fails every task if it has no durable session storage', async () => {
    const rows = ['session-persistence-jsonl', 'session-checkpoint-policy']
    const dsh = await startDsh({ ui: false, patch: rows.map((id) => ({ id, disabled: true })) })
    const task = await (await dsh.client()).send('hello')
    expect(statusTextOf(task)).toContain('A2A_HISTORY_UNAVAILABLE: this host has no durable session storage')
    expect(dsh.model.requests).toEqual([])
  })
})

describe('the settings', () => {
  test("of today hold for an old conversation, and a workspace around dsh's home is not used", async () => {
    const dsh = await prepareDsh()
    const agent = { cwd: dsh.root, workspaceTitle: 'Callers' }
    await dsh.start({ config: { agent } })
    let client = await dsh.client()
    const { contextId, sessionId } = await converse(dsh, client)
    const path = `${dsh.home}-workspaces/default`
    await expect
      .poll(() => ui(dsh, 'workspace.list'))
      .toMatchObject({ items: [{ path, title: 'Callers', sessionIds: [sessionId] }] })

    await dsh.reload({ config: { agent: { ...agent, sandboxMode: 'read-only', approvalPolicy: 'never' } } })
    client = await dsh.client()
    const write = { file_path: 'a.txt', content: 'x' }
    for (const args of [
      write,
      { ...write, sandbox_permissions: 'workspace-write', justification: 'please' },
    ]) {
      expect(await useTool(client, 'write', args, { contextId })).toMatch(/^Error/)
    }
    expect(existsSync(join(path, 'a.txt'))).toBe(false)
  })

  test('may name a preset, whose loss fails its conversations until it is back', async () => {
    const dsh = await prepareDsh({ config: { agent: { preset: 'mine' } } })
    const preset = join(dsh.home, '.agent-presets/mine')
    cpSync(join(dirname(DSH_BIN), '../config/agent-presets/minimal'), preset, { recursive: true })
    await dsh.start()
    const secret = marker()
    const { contextId, log } = await converse(dsh, await dsh.client(), secret)
    expect(dsh.model.requests[0]!.tools).toEqual(['bash', 'publish_artifact', 'str_replace_editor'])

    renameSync(preset, join(dsh.root, 'moved'))
    await dsh.reload()
    const client = await dsh.client()
    const stored = readFileSync(log)
    expect(statusTextOf(await client.send('recall', { contextId }))).toContain(
      'A2A_HISTORY_UNAVAILABLE: its preset "mine"',
    )
    expect(stateOf(await client.send('a new conversation'))).toBe('failed')
    expect(readFileSync(log)).toEqual(stored)

    renameSync(join(dsh.root, 'moved'), preset)
    expect(answerOf(await client.send('recall', { contextId }))).toBe(secret)
  })
})

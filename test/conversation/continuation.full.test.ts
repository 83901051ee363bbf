/** Tasks are brought to every kind of moment at once, at both doors. Then dsh goes down, and comes back. */
import { setTimeout as sleep } from 'node:timers/promises'
import { beforeAll, describe, expect, test } from 'vitest'
import { startCluster, type Cluster } from '../hub/support/cluster.ts'
import { startLocalHub } from '../hub/support/hubs.ts'
import { replicaOptions, TOKEN } from '../replicas/cluster.ts'
import { startPostgres } from '../support/postgres.ts'
import { until } from '../support/wait.ts'
import { a2aCaller, bash, hubCaller, ledgerTask, NEEDS_APPROVAL, type Caller } from './steps.ts'

const DOORS = ['A2A', 'the hub']
const NEVER = { wait: new Promise(() => {}) }
const isContinued = ({ transcript }) => transcript.includes('was interrupted, and goes on')

describe.each([
  ['kill -9', 'SQLite', 'safe'],
  ['kill -9', 'PostgreSQL', 'safe'],
  ['SIGTERM', 'SQLite', 'safe'],
  ['kill -9', 'SQLite', 'always'],
])('after %s on %s, with resume: %s', (interruption, store, resume) => {
  let c: Cluster
  const atDoor: Record<string, Awaited<ReturnType<typeof begin>>> = {}

  async function begin(caller: Caller) {
    const { dsh } = c
    const start = async (script: Parameters<typeof ledgerTask>[1]) => {
      const task = ledgerTask(dsh, script)
      return { ...task, id: await caller.start(task.prompt) }
    }
    const needsApproval: Parameters<typeof start>[0] = (append, { toolResults, transcript }) =>
      toolResults.length > 0 ? transcript : [bash(append('approved'), NEEDS_APPROVAL), bash(append('next'))]
    const tasks = {
      thinking: await start((append, request) => {
        const done = request.toolResults.length
        if (done === 2 && !isContinued(request)) return ['Half a thought', NEVER]
        return done < 3 ? bash(append(`step-${done + 1}`)) : 'All three ran'
      }),
      running: await start((append, { toolResults, transcript }) =>
        toolResults.length > 0
          ? transcript
          : bash(`for i in $(seq 1200); do ${append('$i')}; sleep 0.1; done`),
      ),
      withJob: await start((append, request) => {
        if (isContinued(request)) return request.transcript
        return request.toolResults.length > 0
          ? NEVER
          : bash(`${append('job')}; sleep 120`, { run_in_background: true })
      }),
      approved: await start(needsApproval),
      refused: await start(needsApproval),
    }
    await until(() => tasks.thinking.requests().length === 3 && tasks.withJob.requests().length === 2)
    await until(() => tasks.running.lines().length > 0 && tasks.withJob.lines().length > 0)
    await Promise.all([caller.asked(tasks.approved.id), caller.asked(tasks.refused.id)])
    return { caller, ...tasks }
  }

  beforeAll(async () => {
    const config = { agent: { resume, maxConcurrentTasks: 10 } }
    const url = store === 'PostgreSQL' && (await (await startPostgres()).createDatabase())
    c = await startCluster(await startLocalHub(), url ? replicaOptions(url, config) : { config })
    const client = () => c.dsh.client(url ? { token: TOKEN } : {})
    atDoor.A2A = await begin(a2aCaller(client))
    atDoor['the hub'] = await begin(hubCaller(c))

    await (interruption === 'SIGTERM' ? c.dsh.stop() : c.dsh.kill())
    await c.rejoined(() => c.dsh.start())
  })

  describe.each(DOORS)('by %s', (door) => {
    test('a task that was thinking about its third step completes, and each step has run once', async () => {
      const { caller, thinking } = atDoor[door]!
      expect(await caller.ending(thinking.id)).toBe('completed: All three ran')
      expect(thinking.lines()).toEqual(['step-1', 'step-2', 'step-3'])
      expect(thinking.requests().at(-1)!.prompts).toEqual([thinking.prompt])
    })

    test("the model's next request begins with its earlier one, byte for byte", () => {
      const [before, after] = atDoor[door]!.thinking.requests()
        .slice(2)
        .map(({ body }) => body)
      const start = { ...after, messages: after!.messages.slice(0, before!.messages.length) }
      expect(JSON.stringify(start)).toBe(JSON.stringify(before))
    })

    test('a command that was running is gone, and its outcome is called unknown', async () => {
      const { caller, running } = atDoor[door]!
      expect(await caller.ending(running.id)).toMatch(
        resume === 'safe'
          ? /^failed: node restarted while a call of bash was under way/
          : /^completed: .*may have run in part or in full.*: bash\./s,
      )
      const lines = running.lines()
      await sleep(500)
      expect(running.lines()).toEqual(lines)
      expect(new Set(lines).size).toBe(lines.length)
    })

    test('so is that of a job in the background', async () => {
      const { caller, withJob } = atDoor[door]!
      const ending = await caller.ending(withJob.id)
      expect(ending).toMatch(resume === 'safe' ? /^failed: node restarted/ : /^completed/)
      expect(ending).toContain('bash (in the background)')
      expect(withJob.lines()).toEqual(['job'])
    })

    test('an approval is still open, is asked again after an unclear answer, and its yes runs that call once', async () => {
      const { caller, approved } = atDoor[door]!
      await caller.answer(approved.id, 'What does it do?')
      expect(await caller.asked(approved.id, 2)).toMatch(/^That answer was neither yes nor no/)
      expect(approved.lines()).toEqual([])

      await caller.answer(approved.id, 'yes')
      expect(await caller.ending(approved.id)).toMatch(/^completed/)
      expect(approved.lines()).toEqual(['approved', 'next'])
      expect(await caller.timesAsked(approved.id)).toBe(2)
      expect(approved.requests()).toHaveLength(2)
    })

    test('its no runs nothing, and the words reach the agent', async () => {
      const { caller, refused } = atDoor[door]!
      await caller.answer(refused.id, 'No, use the staging folder instead')
      expect(await caller.ending(refused.id)).toMatch(
        /^completed: .*The user said: No, use the staging folder instead/s,
      )
      expect(refused.lines()).toEqual([])
    })
  })

  test('the node has logged no fault', () => {
    expect(c.dsh.faults).toEqual([])
  })
})

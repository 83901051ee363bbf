/** A dsh plugin that does the least a task needs: it calls dsh's agents and flush directly, and stores nothing. */
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { newSessionId } from '../../../src/runtime/identity.ts'
import { p50, p50Ms, rate } from '../measure.ts'
import { delayOf } from '../paced.ts'
import { serve } from './control.ts'
import { probes } from './probe-dsh.ts'

export const inject = ['agents', 'agentDefaultModel', 'agentPresets', 'sessions', 'sessionTitle']

export function apply(ctx: any) {
  let streaming: Promise<number[]>

  async function create() {
    const { provider, model } = ctx.agentDefaultModel.currentSelection()
    const preset = ctx.agentPresets.defaultId
    const handle = await ctx.agents.create({
      sessionId: newSessionId(Date.now()),
      meta: { cwd: process.cwd(), agentPreset: preset },
      agentOptions: { provider, model },
      async setup(agentCtx: any) {
        await ctx.agentPresets.mount(agentCtx, preset)
      },
    })
    // Without a title, dsh would spend a second model call on one.
    ctx.sessionTitle.rename(handle.agent.session, 'Bare')
    return handle
  }

  async function run({ agent }: any, text: string) {
    agent.followup(createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } }))
    await agent.whenIdle()
    await ctx.sessions.flush(agent.session)
    const { reason } = agent.session.events.findLast(({ type }: any) => type === 'turn/end').data
    if (reason.kind !== 'completed') throw new Error(JSON.stringify(reason))
  }

  /** Each lane's agent has had one turn before the work begins. */
  async function withAgents(lanes: number, work: (handles: any[]) => Promise<number>) {
    const handles = await Promise.all(Array.from({ length: lanes }, create))
    await Promise.all(handles.map((handle) => run(handle, 'Hello')))
    const result = await work(handles)
    await Promise.all(handles.map((handle) => handle.dispose()))
    return result
  }

  async function firstTokenMs(handle: any, prompt: string) {
    let tokenAt: number | undefined
    const stop = handle.agent.ctx.on('session/event', (_session: unknown, { data }: any) => {
      if (data.chunk?.type === 'text-delta') tokenAt ??= performance.now()
    })
    const start = performance.now()
    await run(handle, prompt)
    stop()
    return tokenAt! - start
  }

  async function converse() {
    const handle = await create()
    await run(handle, 'How are you?')
    await handle.dispose()
  }

  /** Resolves to how long after the model's sending each chunk reached a listener. */
  async function stream(turns: number, prompt: string) {
    const delays: number[] = []
    const stop = ctx.on('session/event', (_session: unknown, { data }: any) => {
      if (data.chunk?.type === 'text-delta') delays.push(delayOf(data.chunk.text))
    })
    const handles = await Promise.all(Array.from({ length: turns }, create))
    await Promise.all(handles.map((handle) => run(handle, prompt)))
    await Promise.all(handles.map((handle) => handle.dispose()))
    stop()
    return delays
  }

  const controls = probes(ctx)
  serve(
    {},
    {
      ...controls,
      fresh: (tasks, lanes) => rate(tasks, lanes, converse, controls.settle),
      followUps: (tasks, lanes) =>
        withAgents(lanes, async (handles) => {
          await controls.settle()
          return rate(tasks, lanes, (lane) => run(handles[lane], 'And now?'), controls.settle)
        }),
      freshMs: (tasks) =>
        p50(tasks, async () => {
          const start = performance.now()
          const handle = await create()
          await run(handle, 'How are you?')
          const tookMs = performance.now() - start
          await handle.dispose()
          return tookMs
        }),
      followUpsMs: (tasks) => withAgents(1, ([handle]) => p50Ms(tasks, () => run(handle, 'And now?'))),
      firstToken: (tasks, prompt) =>
        withAgents(1, ([handle]) => p50(tasks, () => firstTokenMs(handle, prompt))),
      startStreams(turns, prompt) {
        streaming = stream(turns, prompt)
      },
      endStreams: () => streaming,
    },
  )
}

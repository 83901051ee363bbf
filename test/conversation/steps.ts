/** Tasks of several shell steps, each of which leaves a line in a ledger, and callers for them at either door. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ModelRequest } from '../../src/demo/model-request.ts'
import type { ModelStep } from '../../src/demo/model-server.ts'
import { label, type viewOf } from '../hub/support/cluster.ts'
import { answerOf, stateOf, statusTextOf, type Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'

export const bash = (command: string, more: object = {}) => ({
  tool: 'bash',
  arguments: { command, description: 'Work', ...more },
})

/** dsh asks before it runs a command with these arguments. */
export const NEEDS_APPROVAL = { sandbox_permissions: 'danger-full-access', justification: 'It must' }

/** A new prompt, whose ledger is the file of the same name in the default workspace. */
export function ledgerTask(
  dsh: Dsh,
  script: (append: (line: string) => string, request: ModelRequest) => ModelStep | ModelStep[],
) {
  const prompt = marker()
  const path = join(dsh.workspace, prompt)
  dsh.model.on(prompt, (request) => script((line) => `echo ${line} >> ${path}`, request))
  return {
    prompt,
    lines: () => (existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : []),
    requests: () => dsh.model.requestsFor(prompt),
  }
}

export interface Caller {
  /** Resolves to the task's id. */
  start(prompt: string): Promise<string>
  answer(id: string, text: string): Promise<unknown>
  /** Resolves to the text of the request for input with this number, counted from 1. */
  asked(id: string, number?: number): Promise<string>
  timesAsked(id: string): Promise<number>
  /** `completed: <answer>` or `failed: <message>`. */
  ending(id: string): Promise<string>
}

export function a2aCaller(client: () => Promise<Client>): Caller {
  const requests = async (id: string) =>
    (await (await client()).get(id)).history.filter(({ parts }) => parts.length > 1)
  return {
    start: async (prompt) => (await (await client()).submit(prompt)).id,
    answer: async (taskId, text) => (await client()).submit(text, { taskId }),
    async asked(id, number = 1) {
      return statusTextOf({
        status: { message: await until(async () => (await requests(id))[number - 1]) },
      } as any)
    },
    timesAsked: async (id) => (await requests(id)).length,
    async ending(id) {
      const task = await (await client()).settled(id)
      return `${stateOf(task)}: ${statusTextOf(task) || answerOf(task)}`
    },
  }
}

export function hubCaller({ dispatch, events, ended }: ReturnType<typeof viewOf>): Caller {
  // A report can come twice, under the same id.
  const requests = (id: string) => {
    const all = events(id).filter((event) => label(event) === 'INPUT_REQUIRED')
    return [...new Map(all.map((event) => [event.data.eventId, event])).values()]
  }
  return {
    start: (prompt) => dispatch(prompt),
    answer: (taskId, text) => dispatch(text, { taskId }),
    asked: async (id, number = 1) =>
      (await until(() => requests(id)[number - 1])).data.status.message.parts[0].text,
    timesAsked: async (id) => requests(id).length,
    async ending(id) {
      const { kind, message, data } = await ended(id)
      return `${kind}: ${kind === 'failed' ? message : data.finalResponse}`
    },
  }
}

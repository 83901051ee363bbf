/**
 * For tests of what one caller can do to another: a node with a small heap, and a second caller who keeps sending.
 *
 *   const dsh = await startDsh({ env: SMALL_HEAP, config: { auth: { clients: [client('alice'), BYSTANDER] } } })
 *   await besideBystander(dsh, async () => { ... })
 */
import { setTimeout as sleep } from 'node:timers/promises'
import { expect } from 'vitest'
import { answerOf, stateOf } from './client.ts'
import type { Dsh } from './dsh.ts'
import { marker } from './model.ts'

export const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=512' }

export const tokenOf = (id: string) => `${id}-token-0123456789abcdef`

/** An entry of `auth.clients` for a caller with this id. */
export const client = (id: string, settings: object = {}) => ({ id, token: tokenOf(id), ...settings })

export const BYSTANDER = client('bystander')

const PAUSE_MS = 50

/** Every task that the bystander sends during `work`, and one after it, must complete. */
export async function besideBystander<Result>(dsh: Dsh, work: () => Promise<Result>): Promise<Result> {
  const bystander = await dsh.client({ token: BYSTANDER.token })
  const send = async () => {
    const prompt = marker()
    const task = await bystander.send(prompt)
    expect([stateOf(task), answerOf(task)]).toEqual(['completed', `echo: ${prompt}`])
  }
  let isWorking = true
  const keepSending = async () => {
    for (; isWorking; await sleep(PAUSE_MS)) await send()
    await send()
  }
  const [result] = await Promise.all([work().finally(() => (isWorking = false)), keepSending()])
  return result
}

import { setTimeout } from 'node:timers/promises'
import { serveModel } from '../../src/demo/model-server.ts'

export const DEFAULT_EVENT_BATCH_MS = 100

/** Answers at once, unless the prompt is `slowly` or `use a tool`. */
export async function startModel(onToolCall = () => {}) {
  const model = await serveModel(async function* ({ prompt, toolResults }) {
    yield 'Well, '
    if (prompt === 'slowly') yield { wait: setTimeout(20) }
    if (prompt !== 'use a tool' || toolResults.length > 0) return yield 'thank you.'
    // A task that has been quiet for a while.
    await setTimeout(3 * DEFAULT_EVENT_BATCH_MS)
    onToolCall()
    yield { tool: 'glob', arguments: { pattern: '*' } }
  })
  return { url: model.url, [Symbol.asyncDispose]: () => model.close() }
}

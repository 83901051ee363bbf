/** The scripted model's side of the kit's scenarios, which the kit picks by the prefix of a `messageId`. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { ModelRequest } from '../../src/demo/model-request.ts'
import type { ModelReply, ModelStep } from '../../src/demo/model-server.ts'

export const OUTPUT_FILE = 'output.txt'

const publish = (source: object): ModelStep => ({
  tool: 'publish_artifact',
  arguments: { name: 'output', ...source },
})
const pause = (ms: number): ModelStep => ({ wait: sleep(ms) })

/** The first match wins. */
const SCENARIOS: [prefix: string, reply: () => ModelReply][] = [
  ['tck-artifact-text', () => 'Generated text content'],
  ['tck-artifact-file-url', () => publish({ url: `https://example.com/${OUTPUT_FILE}` })],
  ['tck-artifact-file', () => publish({ path: OUTPUT_FILE })],
  ['tck-artifact-data', () => publish({ data: { key: 'value', count: 42 } })],
  [
    'tck-input-required',
    () => ({
      tool: 'ask_user_question',
      arguments: { questions: [{ id: 'more', question: 'Anything else?' }] },
    }),
  ],
  ['tck-message-response', () => 'Direct message response'],
  ['tck-stream-001', () => 'Stream hello from TCK'],
  ['tck-stream-003', () => 'Stream task lifecycle'],
  ['tck-stream-ordering-001', () => 'Ordered output'],
  ['tck-stream-artifact-text', () => 'Streamed text content'],
  ['tck-stream-artifact-file', () => publish({ path: OUTPUT_FILE })],
  ['tck-stream-artifact-chunked', () => ['chunk-1 ', pause(100), 'chunk-2']],
  ['test-resubscribe-message-id', () => [pause(4000), 'Done']],
]

export function playScenario({ prompt, toolResults }: ModelRequest): ModelReply {
  // The kit looks for a published result in the first artifact, so no answer may come before it.
  if (toolResults.length > 0) return { reasoning: 'The result is published.' }
  const [, reply] = SCENARIOS.find(([prefix]) => prompt.includes(`messageId: ${prefix}`)) ?? []
  return reply?.() ?? 'Hello from TCK'
}

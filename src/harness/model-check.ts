/** Finds out whether the model answers and takes the key, by the way that every turn uses. */
import type { Context } from '@deepseek-ai/cordis'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { describeError } from '../common/errors.ts'
import { DEMO_MODEL } from '../config/demo.ts'
import { variable } from '../config/overrides.ts'

const TIMEOUT_MS = 20_000

interface Failure {
  readonly code: string
  readonly message: string
}

export async function checkModel(
  ctx: Context,
): Promise<{ model: string; isDemo: boolean; failure?: Failure }> {
  const { provider, model } = ctx.agentDefaultModel.currentSelection()
  const signal = AbortSignal.timeout(TIMEOUT_MS)
  const messages = [
    createUserMessage({ content: [{ type: 'text', text: 'Say OK.' }], source: { kind: 'user' } }),
  ]
  let failure: Failure | undefined
  try {
    for await (const chunk of ctx.llm.stream({ provider, model, messages, maxTokens: 1, signal })) {
      if (chunk.type === 'finish' && 'failure' in chunk.reason) failure = chunk.reason.failure
    }
  } catch (error) {
    failure = { code: (error as Partial<Failure>).code ?? 'UNKNOWN', message: describeError(error) }
  }
  if (failure && signal.aborted)
    failure = { code: 'TIMEOUT', message: `no answer within ${TIMEOUT_MS / 1000} s` }
  const isDemo = variable(process.env, DEMO_MODEL) !== undefined
  return { model, isDemo, failure: failure && { code: failure.code, message: failure.message } }
}

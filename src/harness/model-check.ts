/** Checks that the model answers and accepts the API key, through the same service that every turn uses. */
import type { Context } from '@deepseek-ai/cordis'
import type { ModelSelection } from '@deepseek-ai/dsh-agent'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { overridden } from '../common/agents.ts'
import { describeError } from '../common/errors.ts'
import { canonicalJson } from '../common/json.ts'
import { DEMO_MODEL } from '../config/demo.ts'
import { variable } from '../config/overrides.ts'
import { selectModel } from './model-selection.ts'
import type { HostOptions } from './options.ts'

const TIMEOUT_MS = 20_000

interface Failure {
  readonly code: string
  readonly message: string
}

/** One check for each different model and effort that the agents have, the default agent's first. */
export function checkModels(ctx: Context, { agent, agents }: Pick<HostOptions, 'agent' | 'agents'>) {
  const selections = [agent, ...agents.map((own) => overridden(agent, own))].map((each) =>
    selectModel(ctx, each),
  )
  const different = new Map(selections.map((selection) => [canonicalJson(selection), selection]))
  return Promise.all(different.values().map((selection) => checkModel(ctx, selection)))
}

async function checkModel(
  ctx: Context,
  selection: ModelSelection,
): Promise<{ model: string; isDemo: boolean; failure?: Failure }> {
  const signal = AbortSignal.timeout(TIMEOUT_MS)
  const messages = [
    createUserMessage({ content: [{ type: 'text', text: 'Say OK.' }], source: { kind: 'user' } }),
  ]
  let failure: Failure | undefined
  try {
    for await (const chunk of ctx.llm.stream({ ...selection, messages, maxTokens: 1, signal })) {
      if (chunk.type === 'finish' && 'failure' in chunk.reason) failure = chunk.reason.failure
    }
  } catch (error) {
    failure = { code: (error as Partial<Failure>).code ?? 'UNKNOWN', message: describeError(error) }
  }
  if (failure && signal.aborted)
    failure = { code: 'TIMEOUT', message: `no answer within ${TIMEOUT_MS / 1000} s` }
  const isDemo = variable(process.env, DEMO_MODEL) !== undefined
  return {
    model: selection.model,
    isDemo,
    failure: failure && { code: failure.code, message: failure.message },
  }
}

/** Masks the node's secrets in what a task's agents read and say, before dsh stores it or a model is sent it. */
import { readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { StreamChunk } from '@deepseek-ai/dsh-llm'
import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import { MASK, type Secrets } from '../common/secrets.ts'
import { taskOf } from './current-task.ts'

type Delta = Extract<StreamChunk, { type: `${string}-delta` }>

export function maskSecrets(ctx: Context, all: Secrets): void {
  const secretsOf = (agent: Agent | undefined) => {
    const task = taskOf(agent)
    return task && all.for(task.prompt.caller)
  }
  ctx.on('llm/stream', ({ sessionId }, next) => {
    const secrets = secretsOf(sessionId && ctx.agents.get(sessionId))
    return secrets ? masked(next(), secrets) : next()
  })
  ctx.on('tools/execute', async (exec, next) => {
    const secrets = secretsOf(exec.agent)
    if (!secrets) return next()
    if (wouldEraseSecret(exec, secrets)) {
      throw new Error(
        `${MASK} stands for a secret in this file, which writing it would erase; use edit instead`,
      )
    }
    return secrets.maskAll(await next())
  })
}

/**
 * A secret can be split over several deltas, so text that could be the start of one is held back until the next
 * chunk.
 */
async function* masked(stream: AsyncIterable<StreamChunk>, secrets: Secrets): AsyncGenerator<StreamChunk> {
  let held: Delta | undefined
  for await (const chunk of stream) {
    const continued = held && isDelta(chunk) && chunk.index === held.index ? held : undefined
    if (held && !continued) yield held
    held = undefined
    if (!isDelta(chunk)) {
      yield secrets.maskAll(chunk)
      continue
    }
    const text = secrets.mask((continued ? textOf(continued) : '') + textOf(chunk))
    const safeLength = text.length - secrets.unsafeTail(text)
    if (safeLength < text.length) held = withText(chunk, text.slice(safeLength))
    yield withText(chunk, text.slice(0, safeLength))
  }
  if (held) yield held
}

function isDelta(chunk: StreamChunk): chunk is Delta {
  return chunk.type.endsWith('-delta')
}

function textOf(delta: Delta): string {
  return delta.type === 'tool-call-delta' ? delta.argumentsDelta : delta.text
}

function withText(delta: Delta, text: string): Delta {
  return delta.type === 'tool-call-delta' ? { ...delta, argumentsDelta: text } : { ...delta, text }
}

/** An agent that has read a file with its secrets masked may write it back whole, with the mask in their place. */
function wouldEraseSecret(
  { name, arguments: given, agent }: Pick<ToolExecution, 'name' | 'arguments' | 'agent'>,
  secrets: Secrets,
): boolean {
  if (name !== 'write') return false
  const { file_path: file, content } = given as Record<string, unknown>
  if (typeof file !== 'string' || !String(content).includes(MASK)) return false
  const path = resolve(agent?.session.header.cwd ?? '', file)
  const text = statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : ''
  return secrets.mask(text) !== text
}

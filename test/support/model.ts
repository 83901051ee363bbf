/**
 * The scripted model. Unless a rule from `on` or `hold` matches, it obeys the user's latest message:
 *
 *   `recall`                  lists the markers that it finds in the messages it was sent, or says `nothing`
 *   `call(tool, arguments)`   calls that tool, then answers with the tool's result
 *   anything else             `echo: <the message>`
 */
import { randomBytes } from 'node:crypto'
import type { ModelRequest } from '../../src/demo/model-request.ts'
import { serveModel, type ModelReply, type Script, type ModelStep } from '../../src/demo/model-server.ts'
import { cleanUp } from './cleanup.ts'
import { until } from './wait.ts'

export type Model = Awaited<ReturnType<typeof startModel>>

/** A word that the model can know only from the messages it is sent. It also makes a prompt unique. */
export const marker = () => `marker-${randomBytes(6).toString('hex')}`

/** The prompt that makes the model call a tool. */
export const call = (tool: string, args: object) => `call ${tool} ${JSON.stringify(args)}`

export function obey({ prompt, transcript, toolResults }: ModelRequest): ModelReply {
  if (toolResults.length > 0) return toolResults.join('\n') || 'done'
  if (/^recall\b/.test(prompt)) return [...new Set(transcript.match(/marker-\w{12}/g))].join(' ') || 'nothing'
  const [, tool, args] = /^call (\S+) (\{.*\})/.exec(prompt) ?? []
  return tool ? { tool, arguments: JSON.parse(args!) } : `echo: ${prompt}`
}

export async function startModel(fallback: Script = obey) {
  const rules: { text: string; script: Script }[] = []
  const requests: ModelRequest[] = []
  const server = await serveModel((request) => {
    requests.push(request)
    return (rules.findLast(({ text }) => request.prompt.includes(text))?.script ?? fallback)(request)
  })
  cleanUp(() => server.close())

  const model = {
    url: server.url,
    /** Every request so far, oldest first. */
    requests,
    /** The requests whose latest user message contains `text`. */
    requestsFor: (text: string) => requests.filter(({ prompt }) => prompt.includes(text)),
    /** Answers the requests whose latest user message contains `text`. The newest rule wins. */
    on(text: string, reply: Script | ModelStep | ModelStep[]) {
      rules.push({ text, script: typeof reply === 'function' ? reply : () => reply })
    },
    /** A new prompt whose reply streams `before`, stays open until `release()`, and then streams `after`. */
    hold({ before = [], after = ['released'] }: { before?: ModelStep[]; after?: ModelStep[] } = {}) {
      const prompt = `hold ${randomBytes(6).toString('hex')}`
      const { promise, resolve } = Promise.withResolvers<void>()
      model.on(prompt, [...before, { wait: promise }, ...after])
      return { prompt, release: resolve, reached: () => until(() => model.requestsFor(prompt)[0]) }
    },
  }
  return model
}

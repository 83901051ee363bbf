/** Each client as its own manual uses it, with nothing set but the address. One `Chat` is one conversation. */
import { randomUUID } from 'node:crypto'

export interface Chat {
  /** Resolves to the text that the client's user would be shown. */
  say(text: string): Promise<string>
}

export interface Driver {
  readonly streams: boolean
  /** The client shows the status message that ends a turn, which is where a question is. */
  readonly showsQuestions: boolean
  open(url: string): Promise<Chat>
}

export async function adk(url: string, token?: string): Promise<Chat> {
  const { InMemoryRunner, RemoteA2AAgent } = await import('@google/adk')
  const clientFactory: any = token && (await factoryWith(token))
  const runner = new InMemoryRunner({
    agent: new RemoteA2AAgent({ name: 'node', agentCard: url, clientFactory }),
  })
  const { id: sessionId } = await runner.sessionService.createSession({
    appName: runner.appName,
    userId: 'u',
  })
  return {
    async say(text) {
      const newMessage = { role: 'user', parts: [{ text }] }
      const events = await Array.fromAsync(runner.runAsync({ userId: 'u', sessionId, newMessage }))
      const failure = events.find(({ errorMessage }) => errorMessage)
      if (failure) throw new Error(failure.errorMessage)
      return textOf(events.findLast(({ partial }) => !partial)?.content?.parts)
    },
  }
}

/** As the manual has it. */
async function factoryWith(token: string) {
  const { ClientFactory, JsonRpcTransportFactory } = await import('a2a-sdk-0.3/client')
  const fetchImpl: typeof fetch = (url, init) =>
    fetch(url, { ...init, headers: { ...(init?.headers as object), Authorization: `Bearer ${token}` } })
  return new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] })
}

const vercel = (call: 'generateText' | 'streamText') =>
  async function (url: string): Promise<Chat> {
    const [ai, { a2a }] = await Promise.all([import('ai'), import('a2a-ai-provider')])
    const model = a2a(`${url}/.well-known/agent-card.json`)
    const providerOptions = { a2a: { contextId: randomUUID() } }
    return { say: async (prompt) => (await ai[call]({ model, prompt, providerOptions })).text }
  }

/** Keeps the `contextId`, and the `taskId` of a task that waits, as the SDK's own samples do. */
function sdk(connect: (url: string) => Promise<(params: object) => AsyncIterable<any>>) {
  return async (url: string): Promise<Chat> => {
    const send = await connect(url)
    let ids = {}
    return {
      async say(text) {
        const parts = [{ kind: 'text', text }]
        const message = { kind: 'message', messageId: randomUUID(), role: 'user', parts, ...ids }
        let shown = ''
        for await (const event of send({ message })) {
          const { status, artifact = event.artifacts?.[0], append, contextId, taskId = event.id } = event
          const waits = status?.state === 'input-required' && event.final !== false
          if (artifact) shown = (append ? shown : '') + textOf(artifact.parts)
          if (waits) shown = textOf(status.message.parts)
          ids = { contextId, ...(waits && { taskId }) }
        }
        return shown
      },
    }
  }
}

const sdk02 = (streams: boolean) =>
  sdk(async (url) => {
    const client = new (await import('a2a-sdk-0.2/client')).A2AClient(url)
    return async function* (params: any) {
      if (streams) yield* client.sendMessageStream(params)
      else yield ((await client.sendMessage(params)) as any).result
    }
  })

const sdk03 = (streams: boolean, transport: string) =>
  sdk(async (url) => {
    const { ClientFactory, ClientFactoryOptions } = await import('a2a-sdk-0.3/client')
    const options = ClientFactoryOptions.createFrom(ClientFactoryOptions.default, {
      preferredTransports: [transport],
    })
    const client = await new ClientFactory(options).createFromUrl(url)
    return async function* (params: any) {
      if (!streams) return yield await client.sendMessage(params)
      for await (const event of client.sendMessageStream(params)) {
        // On HTTP+JSON this client drops `append`, so its users can only join all chunks.
        yield transport === 'HTTP+JSON' && event.kind === 'artifact-update'
          ? { ...event, append: true }
          : event
      }
    }
  })

const textOf = (parts: { text?: string }[] = []) => parts.map(({ text = '' }) => text).join('')

const driver = (streams: boolean, open: Driver['open'], showsQuestions = true) => ({
  streams,
  open,
  showsQuestions,
})

export const DRIVERS: Record<string, Driver> = {
  '@google/adk': driver(true, adk),
  'a2a-ai-provider, generateText': driver(false, vercel('generateText')),
  'a2a-ai-provider, streamText': driver(true, vercel('streamText'), false),
  '@a2a-js/sdk 0.2.5, blocking': driver(false, sdk02(false)),
  '@a2a-js/sdk 0.2.5, streaming': driver(true, sdk02(true)),
  '@a2a-js/sdk 0.3 on JSON-RPC, blocking': driver(false, sdk03(false, 'JSONRPC')),
  '@a2a-js/sdk 0.3 on JSON-RPC, streaming': driver(true, sdk03(true, 'JSONRPC')),
  '@a2a-js/sdk 0.3 on HTTP+JSON, blocking': driver(false, sdk03(false, 'HTTP+JSON')),
  '@a2a-js/sdk 0.3 on HTTP+JSON, streaming': driver(true, sdk03(true, 'HTTP+JSON')),
}

/** Serves the agent port from inside real dsh, in place of the node, for `port.ts` to call. */
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { importInstalled } from './installed.ts'

const { createAgentHost } = await importInstalled('harness/host')
const { loadConfig } = await importInstalled('config/config')
const { openJournal } = await importInstalled('journal/open')

export const { inject } = await importInstalled('harness/services')

const log = Object.fromEntries(
  ['debug', 'info', 'warn', 'error'].map((level) => [
    level,
    (message: string, fields?: object) => console.error(JSON.stringify({ time: 0, level, message, fields })),
  ]),
)

/** Notes every call. One whose name is in `holds` waits for `reply`. */
function listen(holds: string[]) {
  const heard: any[][] = []
  let waiting = Promise.withResolvers<unknown>()
  const hear = (name: string) => (first: unknown) => {
    if (name === 'isDrainOverdue') return false
    heard.push([name, first])
    if (name === 'withoutSlot') return (first as () => unknown)()
    return holds.includes(name) ? waiting.promise : Promise.resolve()
  }
  return {
    heard,
    listener: new Proxy({}, { get: (_, name: string) => hear(name) }),
    reply(value: unknown) {
      waiting.resolve(value)
      waiting = Promise.withResolvers()
    },
    /** As the runtime does, once the turn is over. */
    release() {
      holds.length = 0
      waiting.resolve({ granted: false })
    },
  }
}

export async function apply(ctx: any, row: object) {
  const config = loadConfig(row)
  const journal = await openJournal(config)
  const workspaceFiles = () => journal.workspaceFiles
  const host = createAgentHost(ctx, { ...config, workspaceRoots: [], log, workspaceFiles })
  const agents: any[] = []
  const turns: ReturnType<typeof listen>[] = []
  const methods: Record<string, (...args: any[]) => unknown> = {
    place: (caller) => host.place(caller),
    locate: (hint) => host.locate(hint),
    open: async (request) => agents.push(await host.open({ ...request, onLost() {} })) - 1,
    run: (id, { message, ...prompt }, holds) =>
      agents[id].run({ ...prompt, takeMessage: () => message }, (turns[id] = listen(holds)).listener),
    heard: (id) => turns[id]?.heard ?? [],
    reply: (id, value) => turns[id]!.reply(value),
    flush: (id) => agents[id].flush(),
    stop: (id) => [agents[id].stop(), turns[id]?.release()],
    dispose(id) {
      const disposed = agents[id].dispose()
      turns[id]?.release()
      return disposed
    },
  }
  async function serve(request, response) {
    try {
      const result = await methods[request.url!.slice(1)]!(...((await json(request)) as unknown[]))
      response.end(JSON.stringify({ result }))
    } catch (error: any) {
      const { message, failure, reason, cause } = error
      response.end(JSON.stringify({ error: { message: `${message} (${cause?.stack})`, failure, reason } }))
    }
  }
  const server = createServer((request, response) => void serve(request, response)).listen(0, '127.0.0.1')
  await once(server, 'listening')
  ctx.effect(() => () => server.close() && journal.close())
  console.log(`agent port: http://127.0.0.1:${(server.address() as any).port}`)
  log.info!('started')
}

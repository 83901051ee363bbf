/** The panel's queries and the command line, with ten times a usual store (ours) beside that store (baseline). */
import { randomBytes, randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { cli } from '../cli.ts'
import { launchNode } from '../dsh.ts'
import { launch, scratchDirectory, type Server } from '../launch.ts'
import { alternate, FLAT, LINEAR, p50Ms, rate, row, shared, type Samples, type Target } from '../measure.ts'
import { startModel } from '../instant-model.ts'

type Node = Awaited<ReturnType<typeof launchNode>>
type Measure<Subject> = [target: Target, measure: (subject: Subject) => Promise<number>]

/** Filling a store takes far longer than a command does, so the rows of one table share the two stores. */
function rowsOn<Subject extends AsyncDisposable>(
  open: (scale: number) => Promise<Subject>,
  measures: Record<string, Measure<Subject>>,
) {
  const all = shared(async () => {
    await using large = await open(10)
    await using small = await open(1)
    const samples: Record<string, Samples> = {}
    for (const [name, [, measure]] of Object.entries(measures)) {
      samples[name] = await alternate(
        () => measure(large),
        () => measure(small),
        3,
      )
    }
    return samples
  })
  return Object.entries(measures).map(([name, [target]]) =>
    row(name, 'ms', target, async () => (await all())[name]!),
  )
}

async function withTasks(scale: number) {
  const server = await launch('ours')
  const { id: taskId, contextId } = await server.send('Where is the needle?')
  await server.ask('fill', scale * 5000)
  await server.ask('indexed')
  return { ...server, taskId, contextId }
}

async function withSessions(scale: number) {
  await using stack = new AsyncDisposableStack()
  const node = stack.use(await launchNode(stack.use(await startModel()).url))
  await rate(scale * 30, 4, () => node.send('How are you?'))
  const kept = stack.move()
  return { ...node, [Symbol.asyncDispose]: () => kept.disposeAsync() }
}

async function panelMs(server: Server & { taskId: string }) {
  const { conversationKey } = await server.ask('operator', 'task', { taskId: server.taskId })
  return p50Ms(20, async () => {
    await server.ask('operator', 'status')
    await server.ask('operator', 'tasks', {})
    await server.ask('operator', 'tasks', { caller: 'nobody' })
    await server.ask('operator', 'timeline', { conversationKey })
  })
}

const searchMs = (search: string) => (server: Server) =>
  p50Ms(20, async () => {
    if ((await server.ask('operator', 'tasks', { search })).tasks.length === 0)
      throw new Error('nothing was found')
  })

async function backupMs(node: Node) {
  using target = scratchDirectory()
  return await cli(node, 'backup', join(target.path, 'backup'))
}

async function importMs(server: Server, files: number) {
  using directory = scratchDirectory()
  for (let left = files; left > 0; left--) {
    const key = randomBytes(32).toString('hex')
    const binding = { version: 1, key, sessionId: randomUUID(), cwd: directory.path, presetId: null }
    writeFileSync(join(directory.path, `${key}.json`), JSON.stringify(binding))
  }
  return await cli(server, 'import-bindings', directory.path)
}

export const rows = [
  ...rowsOn(withTasks, {
    'panel-refresh': [FLAT, panelMs],
    'search-common-word': [FLAT, searchMs('you')],
    'search-rare-word': [FLAT, searchMs('needle')],
    'cli-send': [FLAT, (server) => cli(server, 'send', 'How are you?')],
    'cli-status': [FLAT, (server) => cli(server, 'status')],
    'cli-tasks': [FLAT, (server) => cli(server, 'tasks')],
    'cli-usage': [FLAT, (server) => cli(server, 'usage')],
    'cli-cancel': [FLAT, async (server) => cli(server, 'cancel', (await server.submit('hang')).id)],
    'cli-history': [FLAT, (server) => cli(server, 'history', server.contextId)],
    'cli-reset': [FLAT, (server) => cli(server, 'reset', server.contextId, '--yes')],
  }),
  ...rowsOn(withSessions, {
    'cli-doctor': [LINEAR, (node) => cli(node, 'doctor')],
    'cli-backup': [LINEAR, backupMs],
    'cli-forget': [FLAT, async (node) => cli(node, 'forget', (await node.send('hello')).contextId, '--yes')],
  }),
  row('cli-import-bindings', 'ms', LINEAR, async () => {
    await using server = await launch('ours')
    return await alternate(
      () => importMs(server, 1000),
      () => importMs(server, 100),
      3,
    )
  }),
]

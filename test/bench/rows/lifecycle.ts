/** Crashes, deploys and large results through real dsh, at ten times a usual size (ours) beside that size (baseline). */
import { randomBytes } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { serveModel, type Script } from '../../../src/demo/model-server.ts'
import { cli } from '../cli.ts'
import { HEADERS, type Client } from '../client.ts'
import { launchNode } from '../dsh.ts'
import { scratchDirectory } from '../launch.ts'
import { alternate, LINEAR, long, rate, row, timeMs } from '../measure.ts'

const THINK_MS = 500
const MEGABYTE = 1_000_000

async function scriptedModel(script: Script) {
  const model = await serveModel(script)
  return { url: model.url, [Symbol.asyncDispose]: () => model.close() }
}

async function until(isDone: () => boolean | Promise<boolean>) {
  while (!(await isDone())) await sleep(50)
}

const countIn = async (node: Pick<Client, 'call'>, state: string) =>
  (await node.call('ListTasks', { status: `TASK_STATE_${state}`, pageSize: 1 })).totalSize ?? 0

/** From the start of a node that was killed with this many turns at the model, until all have completed. */
async function continuationMs(tasks: number) {
  using root = scratchDirectory()
  let [requests, isHeld] = [0, true]
  await using model = await scriptedModel(
    () => (requests++, isHeld ? { wait: new Promise(() => {}) } : 'done'),
  )
  const launch = () =>
    launchNode(model.url, { agent: { maxConcurrentTasks: tasks } }, [], { root: root.path })
  {
    await using killed = await launch()
    await rate(tasks, 4, () => killed.submit('Take your time.'))
    await until(() => requests >= tasks)
    process.kill(killed.pid, 'SIGKILL')
  }
  isHeld = false
  const startMs = performance.now()
  await using node = await launch()
  await until(async () => (await countIn(node, 'WORKING')) + (await countIn(node, 'SUBMITTED')) === 0)
  const tookMs = performance.now() - startMs
  if ((await countIn(node, 'COMPLETED')) !== tasks) throw new Error('not every task went on')
  return tookMs
}

/** `drain` beside turns that call a tool every half second. */
async function drain() {
  const step = () => [{ wait: sleep(THINK_MS) }, { tool: 'glob', arguments: { pattern: '*' } }]
  await using model = await scriptedModel(step)
  await using node = await launchNode(model.url, { agent: { maxConcurrentTasks: 40 } })
  const drainMs = (turns: number) => async () => {
    const tasks = await Promise.all(Array.from({ length: turns }, () => node.submit('Keep looking.')))
    await until(async () => (await countIn(node, 'WORKING')) === turns)
    await sleep(2 * THINK_MS)
    const tookMs = await cli(node, 'drain')
    await Promise.all(tasks.map(({ id }) => node.call('CancelTask', { id })))
    await cli(node, 'drain', '--cancel')
    return tookMs
  }
  return await alternate(drainMs(40), drainMs(4), 3)
}

/** A task that publishes a file, and the download of that file. */
async function largeArtifact() {
  using root = scratchDirectory()
  await using model = await scriptedModel(({ prompt: path, toolResults }) =>
    toolResults.length > 0 ? 'done' : { tool: 'publish_artifact', arguments: { name: 'build', path } },
  )
  await using node = await launchNode(model.url, {}, [], { root: root.path })
  const transferMs = async (megabytes: number) => {
    const [name, piece] = [`${megabytes}.bin`, randomBytes(MEGABYTE)]
    await writeFile(
      join(root.path, 'workspace', name),
      Array.from({ length: megabytes }, () => piece),
    )
    return () =>
      timeMs(async () => {
        const { url } = (await node.send(name)).artifacts
          .flatMap(({ parts }) => parts)
          .find((part) => part.url)
        const { body } = await node.pool.request({
          path: new URL(url).pathname,
          method: 'GET',
          headers: HEADERS,
        })
        let bytes = 0
        for await (const chunk of body) bytes += chunk.length
        if (bytes !== megabytes * MEGABYTE) throw new Error(`the download has ${bytes} bytes`)
      })
  }
  return await alternate(await transferMs(100), await transferMs(10), 3)
}

export const rows = [
  row('drain-40', 'ms', LINEAR, drain),
  row('artifact-100-mb', 'ms', LINEAR, largeArtifact),
  ...long(
    row('continue-1000', 'ms', LINEAR, async () => ({
      ours: [await continuationMs(1000)],
      baseline: [await continuationMs(100)],
    })),
  ),
]

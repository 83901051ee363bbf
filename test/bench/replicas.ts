/** Replicas of real dsh on one database, and the model that they share. */
import { setTimeout } from 'node:timers/promises'
import { serveModel } from '../../src/demo/model-server.ts'
import { launchNode } from './dsh.ts'
import { scratchDirectory } from './launch.ts'

export type Replicas = Awaited<ReturnType<typeof launchReplicas>>

/** Its model answers in twenty chunks, after `thinkMs`. */
export async function launchReplicas(count: number, url: string, thinkMs: number) {
  await using stack = new AsyncDisposableStack()
  const answer = Array.from({ length: 20 }, () => 'some words ')
  const model = await serveModel(() => [{ wait: setTimeout(thinkMs) }, ...answer])
  stack.defer(() => model.close())
  const row = { store: { url }, agent: { cwd: stack.use(scratchDirectory()).path } }
  const sessions = [
    { id: 'session-persistence-jsonl', disabled: true },
    { insert: [{ id: 'a2a-node-sessions', name: 'dsh-a2a-node/sessions', config: { url } }] },
  ]
  const nodes: Awaited<ReturnType<typeof launchNode>>[] = []
  while (nodes.length < count) nodes.push(stack.use(await launchNode(model.url, row, sessions)))
  const kept = stack.move()
  let turn = 0
  return { nodes, next: () => nodes[turn++ % count]!, [Symbol.asyncDispose]: () => kept.disposeAsync() }
}

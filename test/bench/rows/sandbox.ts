/** What a sandbox adds to a shell command. */
import { setTimeout as sleep } from 'node:timers/promises'
import { serveModel } from '../../../src/demo/model-server.ts'
import { CLIENT } from '../client.ts'
import { launchNode } from '../dsh.ts'
import { alternate, p50, row, within, type Row } from '../measure.ts'

/** The quota is measured while the model thinks, and no real one is faster than this. */
const THINKING_MS = 100

/** The time from the model's call of `bash` to its next request. The plain command runs under no sandbox at all. */
export const rows: Row[] = [
  row('sandbox-command', 'p50 ms', within(20), async () => {
    let [calledAt, tookMs] = [0, 0]
    const server = await serveModel(async ({ toolResults: [result] }) => {
      tookMs = performance.now() - calledAt
      if (!result) await sleep(THINKING_MS)
      calledAt = performance.now()
      return result ?? { tool: 'bash', arguments: { command: 'echo ran', description: 'Say so' } }
    })
    await using model = { url: server.url, [Symbol.asyncDispose]: () => server.close() }
    const auth = { clients: [{ ...CLIENT, access: 'sandbox' }] }
    await using confined = await launchNode(model.url, { auth })
    await using plain = await launchNode(model.url, { agent: { sandboxMode: 'danger-full-access' } })
    const on = (node: typeof plain) => async () => {
      const { contextId } = await node.send('Run it')
      return p50(11, async () => {
        const { artifacts } = await node.send('Again', { contextId })
        if (artifacts[0].parts[0].text !== 'ran\n') throw new Error(JSON.stringify(artifacts))
        return tookMs
      })
    }
    return await alternate(on(confined), on(plain))
  }),
]

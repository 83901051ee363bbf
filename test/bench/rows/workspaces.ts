/** What a directory for each tenant, and a checkout for each conversation, cost through real dsh. */
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { commit } from '../../workspaces/origin.ts'
import { CLIENT, message } from '../client.ts'
import { launchNode } from '../dsh.ts'
import { scratchDirectory } from '../launch.ts'
import { alternate, atMost, long, p50Ms, row, timeMs, type Row } from '../measure.ts'
import { startModel } from '../instant-model.ts'

const FILES = 10_000
const TENANTS = 550

/** A whole task in a new checkout, with its fetch, beside a plain `git clone`. */
async function secondCheckout() {
  using scratch = scratchDirectory()
  using origin = scratchDirectory()
  const files = Array.from({ length: FILES }, (_, n) => [
    `src/${n % 100}/${n}.txt`,
    `line ${n}\n`.repeat(100),
  ])
  commit(origin.path, 'main', Object.fromEntries(files))
  await using model = await startModel()
  await using node = await launchNode(model.url, { repositories: [{ name: 'app', url: origin.path }] })
  const metadata = { repository: { name: 'app', ref: 'main' } }
  let clones = 0
  const clone = () => ['clone', '--quiet', `file://${origin.path}`, join(scratch.path, String(clones++))]
  return await alternate(
    () => timeMs(() => node.send('hello', { metadata })),
    () => timeMs(() => promisify(execFile)('git', clone())),
    3,
  )
}

/** Both nodes hold as many conversations, so the tenants are all that differs. */
async function manyTenants() {
  await using model = await startModel()
  const config = { auth: { clients: [{ ...CLIENT, access: 'workspace' }] } }
  await using many = await launchNode(model.url, config)
  await using one = await launchNode(model.url, config)
  for (let count = 0; count < TENANTS; count++) {
    await Promise.all([
      many.call('SendMessage', { tenant: `tenant-${count}`, message: message('hello') }),
      one.send('hello'),
    ])
  }
  return await alternate(
    () => p50Ms(10, () => many.send('hello')),
    () => p50Ms(10, () => one.send('hello')),
  )
}

export const rows: Row[] = [
  row('second-checkout', 'ms', atMost(1.5), secondCheckout),
  ...long(row('many-tenants', 'ms', atMost(1.2), manyTenants)),
]

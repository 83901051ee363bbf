/** Files that are too large for an event, on real dsh with a small heap. */
import { createHash, randomBytes } from 'node:crypto'
import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { Part, type Task } from '@a2a-js/sdk'
import { beforeAll, expect, test } from 'vitest'
import { closeNow, listenOnLoopback } from '../../src/demo/loopback.ts'
import { cli } from '../cli/support.ts'
import { directoryOf } from '../harness/support.ts'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, connect, stateOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { apply, commit } from '../workspaces/origin.ts'

const MIB = 1024 * 1024
const BYTES = randomBytes(4 * MIB)

let dsh: Dsh
let config: Record<string, unknown>
let origin: string

beforeAll(async () => {
  origin = temporaryDirectory()
  commit(origin, 'main', { 'a.txt': 'a\n' })
  config = {
    auth: {
      clients: [client('admin', { access: 'full' }), client('guest', { agents: ['default'] }), BYSTANDER],
    },
    limits: { maxWorkspaceBytesPerCaller: 10 * MIB },
    agents: [{ id: 'docs' }],
    repositories: [{ name: 'app', url: origin }],
    push: { allowHosts: ['127.0.0.1'] },
  }
  dsh = await startDsh({ env: SMALL_HEAP, config })
})

const as = (id = 'admin', tenant?: string) => dsh.client({ token: tokenOf(id), tenant })
const publish = (path: string, rest = {}) => call('publish_artifact', { name: 'result', path, ...rest })
const fileOf = ({ artifacts }: Pick<Task, 'artifacts'>) => Part.toJSON(artifacts.at(-1)!.parts[0]!) as any
const get = (url: string, headers = {}, { id = 'admin', method = 'GET' } = {}) =>
  fetch(url, { method, headers: { authorization: `Bearer ${tokenOf(id)}`, ...headers } })
const bytesOf = async (response: Response) => Buffer.from(await response.arrayBuffer())

async function published(name = 'result.bin', bytes = BYTES, rest = {}) {
  writeFileSync(join(dsh.workspace, name), bytes)
  const task = await (await as()).send(publish(name, rest))
  return { task, ...fileOf(task) }
}

test('300 MB come back byte for byte under a 512 MB heap, while another caller is served', async () => {
  const path = join(dsh.workspace, 'huge.bin')
  const [written, read] = [createHash('sha256'), createHash('sha256')]
  for (let count = 0; count < 30; count++) {
    const piece = randomBytes(10_000_000)
    written.update(piece)
    appendFileSync(path, piece)
  }
  const peakBytes = () =>
    1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${dsh.process.child.pid}/status`, 'utf8'))![1])
  const before = peakBytes()

  await besideBystander(dsh, async () => {
    const file = fileOf(await (await as()).send(publish('huge.bin')))
    rmSync(path)
    expect(file).toMatchObject({ filename: 'huge.bin', metadata: { size: 300_000_000 } })
    for await (const piece of (await get(file.url)).body!) read.update(piece)
  })

  expect(read.digest('hex')).toBe(written.digest('hex'))
  // Buffers lie outside the heap, so its limit alone would not show that the file was never whole in memory.
  expect(peakBytes() - before).toBeLessThan(300_000_000)
}, 240_000)

test('a range is served, and what cannot be is answered as HTTP says', async () => {
  const { url } = await published()
  const head = await get(url, {}, { method: 'HEAD' })
  expect([head.status, head.headers.get('content-length')]).toEqual([200, String(BYTES.length)])
  const etag = head.headers.get('etag')!

  for (const [headers, status, bytes] of [
    [{ range: 'bytes=262100-600000', 'if-range': etag }, 206, BYTES.subarray(262_100, 600_001)],
    [{ range: 'bytes=-5' }, 206, BYTES.subarray(-5)],
    [{ range: 'bytes=4000000-99999999' }, 206, BYTES.subarray(4_000_000)],
    [{ range: 'bytes=99999999-' }, 416, Buffer.alloc(0)],
    [{ range: 'bytes=0-1', 'if-range': '"another"' }, 200, BYTES],
    [{ range: 'bytes=0-1,5-6' }, 200, BYTES],
    [{ range: 'bytes=x' }, 200, BYTES],
  ] as const) {
    const response = await get(url, headers)
    expect([headers, response.status, (await bytesOf(response)).equals(bytes)]).toEqual([
      headers,
      status,
      true,
    ])
  }
  expect((await get(url, { range: 'bytes=1-2' })).headers.get('content-range')).toBe('bytes 1-2/4194304')
})

test("only the task's own caller gets it, in whichever tenant it was made", async () => {
  writeFileSync(join(dsh.workspace, 'mine.bin'), BYTES)
  const { url } = fileOf(await (await as('admin', 'team')).send(publish('mine.bin')))
  expect((await bytesOf(await get(url))).equals(BYTES)).toBe(true)
  expect((await get(url, {}, { id: 'guest' })).status).toBe(404)
  expect((await get(url.replace(/[^/]+$/, '2'))).status).toBe(404)
  expect((await fetch(url)).status).toBe(401)
})

test("a named agent's link lies under that agent's address, and is for those who may call it", async () => {
  writeFileSync(join(dsh.workspace, 'named.bin'), BYTES)
  const caller = await connect(`${dsh.url}/agents/docs/`, { token: tokenOf('admin') })
  const { url } = fileOf(await caller.send(publish('named.bin')))
  expect((await bytesOf(await get(url))).equals(BYTES)).toBe(true)
  expect((await get(url, {}, { id: 'guest' })).status).toBe(403)
  expect((await get(url.replace('/agents/docs', ''))).status).toBe(404)
})

test('no browser runs it, whatever its name and type', async () => {
  const page = await published('报告 "1"\n.html')
  const { headers } = await get(page.url, {}, { method: 'HEAD' })
  expect(Object.fromEntries(headers)).toMatchObject({
    'content-disposition': expect.stringMatching(
      /^attachment; .*filename\*=UTF-8''%E6%8A%A5%E5%91%8A%20%221%22%0A/i,
    ),
    'content-security-policy': expect.stringContaining('sandbox'),
    'x-content-type-options': 'nosniff',
    'cache-control': expect.stringContaining('private'),
  })
  const odd = await published('odd', BYTES, { media_type: 'a/b\r\nset-cookie: x' })
  expect((await get(odd.url, {}, { method: 'HEAD' })).headers.get('content-type')).toBe(
    'application/octet-stream',
  )
})

test("the node's credentials are masked in it, also across two reads", async () => {
  const around = (middle: string) => Buffer.concat([BYTES.subarray(0, MIB - 5), Buffer.from(middle), BYTES])
  const { url } = await published('log.bin', around(tokenOf('guest')))
  expect((await bytesOf(await get(url))).equals(around('[redacted]'))).toBe(true)
})

test("a file past the limit is refused, and a confined caller's copies have a quota", async () => {
  writeFileSync(join(dsh.workspace, 'sparse'), '')
  truncateSync(join(dsh.workspace, 'sparse'), 2048 * MIB + 1)
  expect(answerOf(await (await as()).send(publish('sparse')))).toContain('at most 2 GiB')

  const guest = await as('guest')
  writeFileSync(join(await directoryOf(guest), 'mine.bin'), BYTES)
  const again = async () => answerOf(await guest.send(publish('mine.bin')))
  expect([await again(), await again(), await again()]).toEqual(
    ['Published', 'Published', 'QUOTA_EXCEEDED'].map((word) => expect.stringContaining(word)),
  )
})

test('a large patch is a link in the stream and the webhook alike, and git applies it', async () => {
  const posts: string[] = []
  const receiver = createServer(
    (request, response) => void text(request).then((body) => response.end(String(posts.push(body)))),
  )
  const taskPushNotificationConfig = { url: `http://127.0.0.1:${await listenOnLoopback(receiver)}/` }
  cleanUp(() => closeNow(receiver))
  const caller = await as()
  const prompt = call('bash', { command: 'head -c 3000000 /dev/urandom > new.bin', description: 'Write' })
  const request = caller.request(
    prompt,
    { metadata: { repository: { name: 'app' } } },
    { taskPushNotificationConfig },
  )

  const events = await Array.fromAsync(caller.sdk.sendMessageStream(request))

  const artifacts = events.flatMap(({ payload }) =>
    payload?.$case === 'artifactUpdate' ? [payload.value.artifact!] : [],
  )
  const { url } = fileOf({ artifacts: artifacts.filter(({ name }) => name === 'changes.patch') })
  expect(apply(origin, 'main', await bytesOf(await get(url)), temporaryDirectory())).toEqual(['A new.bin'])
  await until(() => posts.some((body) => body.includes(url)))
})

test('send --out saves it, and so does tasks --out later, with the node stopped', async () => {
  writeFileSync(join(dsh.workspace, 'saved.bin'), BYTES)
  const [first, second] = [temporaryDirectory(), temporaryDirectory()]
  const { id } = JSON.parse((await cli(dsh, ['send', '--json', '--out', first, publish('saved.bin')])).stdout)
  await dsh.stop()
  const { stdout } = await cli(dsh, ['tasks', id, '--out', second]).finally(() => dsh.start())
  expect(stdout).toContain('Saved')
  for (const out of [first, second]) expect(readFileSync(join(out, 'saved.bin')).equals(BYTES)).toBe(true)
})

test('it outlasts its workspace and a crash, and its link follows the public address', async () => {
  const { task, url } = await published()
  const { pathname } = new URL(url)
  rmSync(join(dsh.workspace, 'result.bin'))
  await dsh.kill()
  await dsh.start()

  const caller = await as()
  const later = await caller.get(task.id)
  expect([stateOf(later), fileOf(later).url]).toEqual(['completed', dsh.url + pathname])
  expect((await bytesOf(await get(dsh.url + pathname))).equals(BYTES)).toBe(true)

  await dsh.save({ config: { ...config, server: { publicUrl: 'https://agents.example/review/' } } })
  expect(fileOf(await caller.get(task.id)).url).toBe(`https://agents.example/review${pathname}`)
})

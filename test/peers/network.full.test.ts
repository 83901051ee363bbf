import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect, type AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from 'undici'
import { expect, test } from 'vitest'
import { cleanUp } from '../support/cleanup.ts'
import { said, startLoose } from './loose.ts'
import { openPort } from './stock.ts'

test('a peer that is silent for longer than fetch allows gets its message once', async () => {
  const usual = getGlobalDispatcher()
  setGlobalDispatcher(new Agent({ headersTimeout: 1000, bodyTimeout: 1000 }))
  cleanUp(() => setGlobalDispatcher(usual))
  const slowly = async (response, write) => {
    await sleep(2500)
    response.type('text/event-stream').flushHeaders()
    await sleep(2500)
    write(said('done'))
  }
  const { url, sent } = await startLoose({ 'message/stream': [slowly] })
  const { say } = await openPort({ url })
  expect(await say('hello')).toBe('done')
  expect(sent).toHaveLength(1)
})

test('requests go through the proxy that NODE_USE_ENV_PROXY names', async () => {
  const { url } = await startLoose({})
  const seen: string[] = []
  const proxy = createServer((request, response) => response.end(String(seen.push(request.url!))))
  proxy.on('connect', (request, socket) => {
    seen.push(request.url!)
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    // The client resets its connection when it exits.
    socket.on('error', () => {})
    socket.pipe(connect(Number(new URL(url).port), '127.0.0.1')).pipe(socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  cleanUp(() => proxy.close())
  const module = new URL('../../src/peers/untimed-fetch.ts', import.meta.url)
  const program = `await (await import('${module}')).untimedFetch('${url}/.well-known/agent-card.json'); process.exit()`
  const env = {
    NODE_USE_ENV_PROXY: '1',
    HTTP_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
  }
  await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], { env })
  expect(seen).toEqual([expect.stringContaining(new URL(url).host)])
})

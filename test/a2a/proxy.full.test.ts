/** A node behind an outbound proxy. The proxy is the test's own, and connects only to the test's servers. Needs `openssl`. */
import { readFileSync } from 'node:fs'
import { createServer, setGlobalProxyFromEnv } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { connect, type Socket } from 'node:net'
import { join } from 'node:path'
import { getCACertificates, setDefaultCACertificates } from 'node:tls'
import { describe, expect, test } from 'vitest'
import { proxyFor } from '../../src/common/proxy.ts'
import { listenOnLoopback } from '../../src/demo/loopback.ts'
import { Guard } from '../../src/doors/a2a/push/guard.ts'
import { Poster } from '../../src/doors/a2a/push/poster.ts'
import { viewOf } from '../hub/support/cluster.ts'
import { startDoor } from '../hub/support/door.ts'
import { KEYS, startLocalHub } from '../hub/support/hubs.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { startDsh } from '../support/dsh.ts'
import { startModel } from '../support/model.ts'
import { runToEnd } from '../support/program.ts'
import { until } from '../support/wait.ts'
import { AUTH, wire } from './support.ts'
import { startReceiver } from './webhook-receiver.ts'

/** Tunnels to the given ports of loopback, whichever host is asked for. Any other port gets `otherwise`. */
async function startProxy(ports: (number | string)[], otherwise: number | 'silence' = 403) {
  const asked: string[] = []
  const logins: unknown[] = []
  const open = new Set<Socket>()
  const server = createServer().on('connect', ({ url = '', headers }, client: Socket) => {
    asked.push(url)
    logins.push(headers['proxy-authorization'])
    open.add(client.on('close', () => open.delete(client)).on('error', () => client.destroy()))
    const port = ports.map(Number).find((own) => url.endsWith(`:${own}`))
    if (!port && otherwise === 'silence') return client.resume().on('end', () => client.destroy())
    if (!port) return client.end(`HTTP/1.1 ${otherwise} No\r\n\r\n`)
    const target = connect(port, '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n')
      client.pipe(target).pipe(client)
    })
    target.on('error', () => client.destroy())
    client.on('close', () => target.destroy())
  })
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`
  cleanUp(() => (open.forEach((socket) => socket.destroy()), server.close()))
  return { url, asked, logins, open }
}

/** What `NODE_USE_ENV_PROXY=1` does, for this process and this test. */
function useProxy(env: Record<string, string>) {
  cleanUp(setGlobalProxyFromEnv(env))
}

/** Posts to a name that resolves to loopback. */
function post(url: string, allowHosts: string[]) {
  const resolve = async () => [{ address: '127.0.0.1', family: 4 }]
  const poster = new Poster(new Guard(() => allowHosts, resolve))
  cleanUp(() => poster.close())
  return poster.post(
    { url } as any,
    { body: '{}', contentType: 'application/json' },
    new AbortController().signal,
  )
}

test('with NODE_USE_ENV_PROXY=1 the model, the hub and webhooks all use the proxy, and without it none does', async () => {
  const [model, hub, receiver] = [await startModel(), await startLocalHub(), await startReceiver()]
  const hosts = [model.url, hub.url, receiver.url].map((url) => new URL(url))
  const proxy = await startProxy(hosts.map(({ port }) => port))
  const env = {
    SUNSET_HUB_URL: hub.url,
    SUNSET_NODE_ID: '7',
    SUNSET_NODE_TOKEN: KEYS[7],

    http_proxy: proxy.url.replace('//', '//me:word@'),
    https_proxy: proxy.url,
    no_proxy: '',
    NO_PROXY: '',
  }
  const config = { auth: AUTH, push: { allowHosts: ['127.0.0.1'] } }
  const dsh = await startDsh({ ui: false, model, config, env: { ...env, NODE_USE_ENV_PROXY: undefined } })
  const view = viewOf(hub)
  async function useAll() {
    receiver.posts.length = 0
    expect((await view.run('hello')).kind).toBe('completed')
    await wire(dsh).send('hello', {}, { taskPushNotificationConfig: { url: receiver.url } })
    await receiver.hears('COMPLETED')
  }

  await until(() => view.registrations()[0])
  await useAll()
  expect(proxy.asked).toEqual([])
  await view.rejoined(() => dsh.restart({ env: { ...env, NODE_USE_ENV_PROXY: '1' } }))
  await useAll()
  expect(new Set(proxy.asked)).toEqual(new Set(hosts.map(({ host }) => host)))
  expect(new Set(proxy.logins)).toEqual(new Set([`Basic ${btoa('me:word')}`]))
})

describe('a webhook behind a proxy', () => {
  test.each([
    ['is refused if its name resolves to a private address', [], undefined],
    ['is sent to the address that the guard checked', ['127.0.0.1'], '127.0.0.1'],
    ['is sent to its name if that is allowed', ['hooks.invalid'], 'hooks.invalid'],
  ])('%s', async (_title, allowHosts, destination) => {
    const { port, posts } = await startReceiver()
    const proxy = await startProxy([port])
    useProxy({ HTTP_PROXY: proxy.url })
    const { problem } = await post(`http://hooks.invalid:${port}/`, allowHosts)
    expect(problem).toMatch(destination ? 'HTTP 200' : 'push.allowHosts')
    expect(proxy.asked).toEqual(destination ? [`${destination}:${port}`] : [])
    expect(posts.map(({ headers }) => headers.host)).toEqual(destination ? [`hooks.invalid:${port}`] : [])
  })

  test("must show its own name's certificate", async () => {
    const [cert, key] = ['cert.pem', 'key.pem'].map((name) => join(temporaryDirectory(), name)) as [
      string,
      string,
    ]
    const request =
      'req -x509 -newkey rsa:2048 -nodes -subj /CN=hooks -addext subjectAltName=DNS:hooks.invalid'
    await runToEnd('openssl', [...request.split(' '), '-out', cert, '-keyout', key])
    const trusted = getCACertificates()
    setDefaultCACertificates([readFileSync(cert)])
    cleanUp(() => setDefaultCACertificates(trusted))
    const server = createTlsServer({ cert: readFileSync(cert), key: readFileSync(key) }, (_, response) =>
      response.end(),
    )
    const port = await listenOnLoopback(server)
    cleanUp(() => server.close().closeAllConnections())
    const proxy = await startProxy([port])
    useProxy({ HTTPS_PROXY: proxy.url })

    const problemOf = async (name: string) => (await post(`https://${name}:${port}/`, ['127.0.0.1'])).problem
    expect(await problemOf('hooks.invalid')).toBe('HTTP 200')
    expect(await problemOf('other.invalid')).toBe('ERR_TLS_CERT_ALTNAME_INVALID')
    expect(proxy.asked).toEqual(Array(2).fill(`127.0.0.1:${port}`))
  })

  test("does not take the proxy's refusal for the receiver's", async () => {
    const { url } = await startReceiver()
    useProxy({ HTTP_PROXY: (await startProxy([], 400)).url })
    expect(await post(url, ['127.0.0.1'])).toEqual({
      isDelivered: false,
      problem: 'the proxy answered HTTP 400',
    })
  })

  test.each(['', '*', '127.0.0.1', 'other, .127.0.0.1:PORT', '127.0.0.1:1', '27.0.0.1'])(
    'goes the way that fetch does with NO_PROXY=%j',
    async (list) => {
      const { url, port } = await startReceiver()
      const proxy = await startProxy([port])
      useProxy({ HTTP_PROXY: proxy.url, NO_PROXY: list.replace('PORT', String(port)) })
      await fetch(url, { method: 'POST', body: '{}' })
      const byFetch = proxy.asked.splice(0)
      expect((await post(url, ['127.0.0.1'])).isDelivered).toBe(true)
      expect(proxy.asked).toEqual(byFetch)
    },
  )
})

// `proxyFor` only reads the text of a URL.
test('NO_PROXY covers subdomains, and HTTP_PROXY stands in for a missing HTTPS_PROXY', async () => {
  const { url } = await startProxy([])
  useProxy({ HTTP_PROXY: url, NO_PROXY: 'Inside.invalid,*.lab.invalid:443' })
  const hosts = ['a.inside.invalid', 'a.lab.invalid', 'a.lab.invalid:8443', 'notinside.invalid']
  expect(hosts.map((host) => proxyFor(new URL(`https://${host}/`)))).toEqual([undefined, undefined, url, url])
})

describe('the hub link behind a proxy', () => {
  test('that never answers leaves no socket when the node stops', async () => {
    const proxy = await startProxy([], 'silence')
    useProxy({ HTTP_PROXY: proxy.url })
    const node = await startDoor()
    await until(() => proxy.open.size === 1)
    await node.runtime.stop()
    await expect.poll(() => proxy.open.size, { timeout: 5000 }).toBe(0)
  })

  test("is direct to the launcher's own hub", async () => {
    const proxy = await startProxy([])
    useProxy({ HTTP_PROXY: proxy.url })
    await (await startDoor({ settings: { isLocal: true } })).reaches('ready')
    expect(proxy.asked).toEqual([])
  })
})

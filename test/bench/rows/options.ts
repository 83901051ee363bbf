/** What single sign-on and tracing cost: each turned on (ours) beside off (baseline), at a usual load and at ten times that. */
import { createServer, type RequestListener } from 'node:http'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { closeNow, listenOnLoopback } from '../../../src/demo/loopback.ts'
import { connect, type Client } from '../client.ts'
import { launchNode } from '../dsh.ts'
import { launch } from '../launch.ts'
import { alternate, atLeast, rate, row, shared, type Samples } from '../measure.ts'
import { startModel } from '../instant-model.ts'

const CLIENTS = [4, 40]
const SMALL_COST = atLeast(0.8)

type Sender = Pick<Client, 'send'>

async function serve(listener: RequestListener) {
  const server = createServer(listener)
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`
  return { url, [Symbol.asyncDispose]: () => closeNow(server) }
}

async function atEachLoad(on: Sender, off: Sender, tasks: number) {
  const samples: Samples[] = []
  for (const clients of CLIENTS) {
    const load = (node: Sender) => () => rate(tasks, clients, () => node.send('How are you?'))
    samples.push(await alternate(load(on), load(off), 3))
  }
  return samples
}

/** With the instant agent, where a token's check weighs most. */
const jwt = shared(async () => {
  const { publicKey, privateKey } = await generateKeyPair('RS256')
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] })
  await using provider = await serve((_request, response) => response.end(keys))
  const [issuer, audience] = [provider.url, 'bench']
  const grants = [{ claim: 'sub', value: 'alice', access: 'full' }]
  await using server = await launch('ours', {
    row: { auth: { jwt: { issuer, audience, jwksUrl: issuer, grants } } },
  })
  const claims = new SignJWT({ iss: issuer, aud: audience, sub: 'alice' }).setExpirationTime('1h')
  await using signedOn = connect(
    server.url,
    await claims.setProtectedHeader({ alg: 'RS256' }).sign(privateKey),
  )
  return await atEachLoad(signedOn, server, 1000)
})

/** Through real dsh, which has spans of its own steps. */
const tracing = shared(async () => {
  let exportedBytes = 0
  await using collector = await serve((request, response) =>
    request.on('data', ({ length }) => (exportedBytes += length)).on('end', () => response.end()),
  )
  await using model = await startModel()
  const config = { agent: { maxConcurrentTasks: Math.max(...CLIENTS) } }
  await using traced = await launchNode(model.url, config, [], {
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url },
  })
  await using plain = await launchNode(model.url, config)
  const samples = await atEachLoad(traced, plain, 40)
  if (exportedBytes === 0) throw new Error('no span was exported')
  return samples
})

export const rows = Object.entries({ jwt, tracing }).flatMap(([name, measure]) =>
  CLIENTS.map((clients, index) =>
    row(`${name}-${clients}-clients`, 'tasks/s', SMALL_COST, async () => (await measure())[index]!),
  ),
)

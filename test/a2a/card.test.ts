/** The agent card and the addresses in it. Brackets cite the A2A specification. */
import { generateKeyPairSync } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { canonicalizeAgentCard, verifyAgentCardSignature } from '@a2a-js/sdk'
import { createLocalJWKSet, flattenedVerify } from 'jose'
import { beforeAll, describe, expect, test } from 'vitest'
import { Cards } from '../../src/doors/a2a/card/cards.ts'
import { loadSigner } from '../../src/doors/a2a/card/signer.ts'
import { loadConfig } from '../../src/config/config.ts'
import { busyPort } from '../support/busy-port.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { AUTH, message, wire } from './support.ts'

const CARD = '/.well-known/agent-card.json'
const PUBLIC_URL = 'https://agents.invalid/dsh/'

function keyFile({ privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })) {
  const path = join(temporaryDirectory(), 'key.pem')
  writeFileSync(path, privateKey.export({ type: 'pkcs8', format: 'pem' }))
  return path
}

/** RFC 8785 with nothing left out, written apart from the node's. */
function canonical(value: any): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`
  if (typeof value !== 'object') return JSON.stringify(value)
  return `{${Object.keys(value)
    .toSorted()
    .map((key) => `"${key}":${canonical(value[key])}`)
    .join()}}`
}

const verify = (payload: string, signature: any, keys: any) =>
  flattenedVerify(
    { ...signature, payload: Buffer.from(payload).toString('base64url') },
    createLocalJWKSet(keys),
  )

describe('a signed card behind a proxy', () => {
  let dsh: Dsh
  let door: ReturnType<typeof wire>

  beforeAll(async () => {
    const skills = [{ id: 'review', name: 'Review', description: 'Reviews code.' }]
    const card = { skills, signingKeyFile: keyFile(), inputModes: ['text/plain', 'image/*'] }
    dsh = await startDsh({
      ui: false,
      config: { auth: AUTH, card, agents: [{ id: 'billing' }], server: { publicUrl: PUBLIC_URL } },
    })
    door = wire(dsh)
  })

  const keys = async () =>
    (await door.http('/.well-known/jwks.json', { headers: { authorization: '' } })).json

  test('is public, in ProtoJSON, and names the public address [8.2, 8.3.1]', async () => {
    const { json } = await door.http(CARD, { headers: { authorization: '' } })
    expect(json.securitySchemes).toEqual({ bearer: { httpAuthSecurityScheme: { scheme: 'Bearer' } } })
    expect(json.supportedInterfaces).toEqual([
      { url: PUBLIC_URL, protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
      { url: PUBLIC_URL, protocolBinding: 'HTTP+JSON', protocolVersion: '1.0' },
      { url: PUBLIC_URL, protocolBinding: 'JSONRPC', protocolVersion: '0.3' },
      { url: PUBLIC_URL, protocolBinding: 'HTTP+JSON', protocolVersion: '0.3' },
    ])
    expect(json).not.toHaveProperty('url')
  })

  test('can be cached, under an ETag that stays the same [8.6.1]', async () => {
    const { headers } = await door.http(CARD)
    expect(headers.get('cache-control')).toMatch(/max-age=\d+/)
    expect((await door.http(CARD, { headers: { 'if-none-match': headers.get('etag')! } })).status).toBe(304)
  })

  test.each([
    [CARD, '1.0'],
    [CARD, ''],
    ['/extendedAgentCard', '1.0'],
  ])(
    'verifies from the bytes served at %s for version "%s", by the RFC and by the SDK [8.4]',
    async (path, version) => {
      const { signatures, ...card } = (await door.http(path, { headers: { 'a2a-version': version } })).json
      const { protectedHeader } = await verify(canonical(card), signatures[0], await keys())
      expect(protectedHeader).toEqual({
        alg: 'ES256',
        typ: 'JOSE',
        kid: expect.any(String),
        jku: `${PUBLIC_URL}.well-known/jwks.json`,
      })
      await verifyAgentCardSignature(async () => (await keys()).keys[0])({
        ...card,
        signatures: signatures.slice(-1),
      })
      const open = canonicalizeAgentCard({ ...card, securityRequirements: [] })
      await expect(verify(open, signatures.at(-1), await keys())).rejects.toThrow(/verification failed/)
    },
  )

  test("of a named agent is signed too, for that agent's address", async () => {
    const { signatures, ...card } = (await door.http(`/agents/billing${CARD}`)).json
    const { json: published } = await door.http('/agents/billing/.well-known/jwks.json')
    const { protectedHeader } = await verify(canonical(card), signatures[0], published)
    expect(protectedHeader!.jku).toBe(`${PUBLIC_URL}agents/billing/.well-known/jwks.json`)
    expect(card.supportedInterfaces[0].url).toBe(`${PUBLIC_URL}agents/billing`)
  })

  test('publishes no private part of its key [8.4.3]', async () => {
    expect((await keys()).keys).toEqual([expect.not.objectContaining({ d: expect.anything() })])
  })

  test('holds callers to the media types that it names [3.1.1]', async () => {
    const send = (mediaType: string) =>
      door.rpc('SendMessage', { message: message('', { parts: [{ raw: 'AAAA', mediaType }] }) })
    expect((await send('application/pdf')).error.code).toBe(-32005)
    expect(await send('Text/Plain; charset=utf-8')).toHaveProperty('result')
    expect(await send('image/png')).toHaveProperty('result')
  })

  test('is not served at all if the gRPC port is busy, and the log says why', async () => {
    const [port, grpcPort] = [await freePort(), await busyPort()]
    await dsh.reload({ config: { server: { port, grpcPort } } })
    expect(dsh.output).toContain(`cannot listen on port ${grpcPort}, which server.grpcPort names`)
    await expect(fetch(`http://127.0.0.1:${port}${CARD}`)).rejects.toThrow()
    expect(dsh.process.running).toBe(true)
  })
})

describe('a signing key', () => {
  test.each([
    ['EdDSA', () => generateKeyPairSync('ed25519')],
    ['RS256', () => generateKeyPairSync('rsa', { modulusLength: 2048 })],
  ])('for %s works too', async (alg, generate) => {
    const signer = await loadSigner(keyFile(generate()))
    const verified = await verify('{"a":1,"b":2}', await signer.sign({ b: 2, a: 1 }, PUBLIC_URL), {
      keys: [signer.publicKey],
    })
    expect(verified.protectedHeader!.alg).toBe(alg)
  })

  test('that cannot sign is refused by the name of its setting', async () => {
    await expect(loadSigner(keyFile(generateKeyPairSync('x25519')))).rejects.toThrow('card.signingKeyFile')
  })
})

test('a door on every address names the one that was asked for, unless the card is signed [8.3.1]', async () => {
  const settings = loadConfig({ server: { host: '0.0.0.0' } }, {})
  const urlsWith = async (signer?: any) => {
    const cards = new Cards(settings, signer, Promise.resolve({ http: 3081, grpc: 3082 }))
    return (await cards.get('current', 'asked.invalid:80')).typed.supportedInterfaces
      .slice(1, 3)
      .map(({ url }) => url)
  }
  expect(await urlsWith()).toEqual(['http://asked.invalid', 'asked.invalid:3082'])
  expect((await urlsWith(await loadSigner(keyFile())))[0]).toBe(`http://${hostname()}:3081`)
})

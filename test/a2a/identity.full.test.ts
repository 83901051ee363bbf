/** JWTs, token files and the metrics token, with an identity provider of the test's own on loopback. */
import { renameSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc'
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT, type JWK } from 'jose'
import { beforeAll, describe, expect, test } from 'vitest'
import { listenOnLoopback } from '../../src/demo/loopback.ts'
import { ProviderKeys } from '../../src/doors/a2a/jwt/provider-keys.ts'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { prepareDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { message, TOKENS, wire } from './support.ts'

const AUDIENCE = 'a2a-node'
const now = () => Math.floor(Date.now() / 1000)

async function startProvider() {
  const server = createServer(({ url }, response) => {
    provider.requests++
    const discovery = { issuer: provider.issuer, jwks_uri: `${provider.issuer}/keys` }
    const body = url === '/realm/.well-known/openid-configuration' ? discovery : { keys: provider.keys }
    response.writeHead(provider.isUp ? 200 : 502).end(JSON.stringify(body))
  })
  const issuer = `http://127.0.0.1:${await listenOnLoopback(server)}/realm`
  cleanUp(() => server.close().closeAllConnections())
  const claimsOf = (claims?: object) => ({
    iss: issuer,
    aud: AUDIENCE,
    sub: 'alice',
    exp: now() + 600,
    ...claims,
  })
  const provider = {
    issuer,
    isUp: true,
    requests: 0,
    keys: [] as JWK[],
    claimsOf,
    /** Resolves to a function that signs with a new key. */
    async newKey(kid: string, { isPublished = true, alg = 'ES256' } = {}) {
      const { publicKey, privateKey } = await generateKeyPair(alg)
      if (isPublished) provider.keys.push({ ...(await exportJWK(publicKey)), kid })
      return (claims?: object) =>
        new SignJWT(claimsOf(claims)).setProtectedHeader({ alg, kid }).sign(privateKey)
    },
  }
  return provider
}

describe('a node', () => {
  let dsh: Dsh
  let a2a: ReturnType<typeof wire>
  let provider: Awaited<ReturnType<typeof startProvider>>
  let sign: (claims?: object) => Promise<string>
  let tokenFile: string

  const grants = [
    { claim: 'realm_access.roles', value: 'admin', access: 'full' },
    { claim: 'scope', value: 'a2a:shell', access: 'full' },
    { claim: 'https://example.com/team', value: 'platform', access: 'full' },
  ]
  const settings = (auth?: object) => ({
    config: {
      server: { grpcPort: 0 },
      auth: {
        clients: [{ id: 'alice', tokenFile, access: 'full' }],
        metrics: { token: 'token-of-prometheus' },
        jwt: { issuer: provider.issuer, audience: AUDIENCE, grants },
        ...auth,
      },
    },
  })
  const as = (token: string) => ({ headers: { authorization: `Bearer ${token}` } })
  const statusOf = async (token: string | Promise<string>, path = '/tasks') =>
    (await a2a.http(path, as(await token))).status
  const writeTokens = (text: string) =>
    dsh.saving(() => {
      writeFileSync(`${tokenFile}.new`, text)
      renameSync(`${tokenFile}.new`, tokenFile)
    })

  beforeAll(async () => {
    provider = await startProvider()
    sign = await provider.newKey('first', { alg: 'RS256' })
    dsh = await prepareDsh({ ui: false })
    tokenFile = join(dsh.root, 'alice.tokens')
    writeFileSync(tokenFile, `${TOKENS.alice}\n`)
    await dsh.start(settings())
    a2a = wire(dsh)
  })

  test('knows a caller by issuer and subject, apart from a client of the same name', async () => {
    const secret = marker()
    const recall = async (token: string) =>
      answerOf(await (await dsh.client({ token })).send('recall', { contextId: 'same' }))
    await (await dsh.client({ token: await sign() })).send(secret, { contextId: 'same' })
    expect(await recall(await sign({ jti: 'another token', aud: ['other', AUDIENCE] }))).toBe(secret)
    expect(await recall(await sign({ sub: 'bob' }))).toBe('nothing')
    expect(await recall(TOKENS.alice)).toBe('nothing')

    const grpc = await dsh.client({ transport: () => new GrpcTransportFactory() })
    const serviceParameters = as(await sign()).headers
    const task = await grpc.sdk.sendMessage(grpc.request('recall', { contextId: 'same' }), {
      serviceParameters,
    })
    expect(answerOf(task as any)).toBe(secret)
  })

  test('gives 401 to an expired, foreign or unsigned JWT', async () => {
    const publicKeyAsSecret = Buffer.from(JSON.stringify(provider.keys[0]))
    const tokens = {
      expired: sign({ exp: now() - 1 }),
      endless: sign({ exp: undefined }),
      early: sign({ nbf: now() + 3600 }),
      otherIssuer: sign({ iss: `${provider.issuer}/other` }),
      otherAudience: sign({ aud: 'other' }),
      nobody: sign({ sub: undefined }),
      unprintable: sign({ sub: 'a\u0000b' }),
      otherKey: (await provider.newKey('first', { isPublished: false, alg: 'RS256' }))(),
      unknownKey: (await provider.newKey('unknown', { isPublished: false }))(),
      unsigned: new UnsecuredJWT(provider.claimsOf()).encode(),
      sharedSecret: new SignJWT(provider.claimsOf())
        .setProtectedHeader({ alg: 'HS256', kid: 'first' })
        .sign(publicKeyAsSecret),
      badHeader: sign().then((token) => token.replace(/^[^.]+/, 'AAAA')),
      garbage: 'a.b.c',
    }
    for (const [kind, token] of Object.entries(tokens))
      expect([kind, await statusOf(token)]).toEqual([kind, 401])
  })

  test.each([
    [{}, 'workspace'],
    [{ realm_access: { roles: ['user', 'admin'] } }, 'full'],
    [{ realm_access: { roles: 'not admin' } }, 'workspace'],
    [{ scope: 'openid a2a:shell' }, 'full'],
    [{ scope: 'a2a:shellfish' }, 'workspace'],
    [{ 'https://example.com/team': 'platform' }, 'full'],
  ])('gives the claims %j %s access', async (claims, access) => {
    const { json } = await a2a.http('/extendedAgentCard', as(await sign(claims)))
    expect(json.skills.at(-1).id).toBe(`${access}-access`)
  })

  test('opens the agents that every subject has, and those that its claims grant', async () => {
    const team = { claim: 'groups', value: 'support', agents: ['billing'] }
    const jwt = {
      issuer: provider.issuer,
      audience: AUDIENCE,
      agents: ['default'],
      grants: [...grants, team],
    }
    await dsh.save({ config: { ...settings({ jwt }).config, agents: [{ id: 'billing' }, { id: 'review' }] } })
    const statusesOf = (claims?: object) =>
      Promise.all(
        ['', '/agents/billing', '/agents/review'].map((at) => statusOf(sign(claims), `${at}/tasks`)),
      )
    expect(await statusesOf()).toEqual([200, 403, 403])
    expect(await statusesOf({ groups: ['support'] })).toEqual([200, 200, 403])
    await dsh.save(settings())
  })

  test('takes a new key, and the known ones while the provider is down', async () => {
    const rotated = await provider.newKey('second')
    expect(await statusOf(rotated())).toBe(200)
    provider.isUp = false
    expect(await statusOf((await provider.newKey('third'))())).toBe(503)
    expect([await statusOf(sign()), await statusOf(rotated())]).toEqual([200, 200])
    provider.isUp = true
  })

  test('declares the scheme on its card, for both versions', async () => {
    const card = async (version: string) =>
      (await a2a.http('/.well-known/agent-card.json', { headers: { 'a2a-version': version } })).json
    const openIdConnectUrl = `${provider.issuer}/.well-known/openid-configuration`
    expect((await card('1.0')).securitySchemes.jwt).toEqual({
      openIdConnectSecurityScheme: { openIdConnectUrl },
    })
    const legacy = await card('0.3')
    expect(legacy.securitySchemes.jwt).toMatchObject({ type: 'openIdConnect', openIdConnectUrl })
    expect(legacy.security.map(Object.keys)).toEqual([['bearer'], ['jwt']])
    const { json: protoJson } = await a2a.http('/v1/card', {
      headers: { authorization: `Bearer ${await sign()}`, 'a2a-version': '0.3' },
    })
    expect(protoJson.securitySchemes.jwt).toEqual({ openIdConnectSecurityScheme: { openIdConnectUrl } })
  })

  test('lets the metrics token read the metrics, and nothing else', async () => {
    expect(await statusOf('token-of-prometheus', '/metrics')).toBe(200)
    expect(await statusOf('token-of-prometheus')).toBe(403)
    expect(
      (await a2a.http('/message:send', { ...as('token-of-prometheus'), body: { message: message('hi') } }))
        .status,
    ).toBe(403)
    expect([await statusOf(sign(), '/metrics'), await statusOf(TOKENS.alice, '/metrics')]).toEqual([403, 200])
  })

  test('rereads a token file, so that two tokens overlap and no task notices', async () => {
    const [held, next] = [dsh.model.hold(), 'the-next-token-of-alice']
    const { id } = await (await dsh.client({ token: TOKENS.alice })).submit(held.prompt)
    await writeTokens(`\uFEFF# Rotated today\r\n${TOKENS.alice}\r\n\r\n${next}\r\n`)
    expect([await statusOf(TOKENS.alice), await statusOf(next), await statusOf('#')]).toEqual([200, 200, 401])

    const { fields } = await writeTokens(`${next}\nBearer ${TOKENS.alice}\n`)
    expect(fields.problems).toEqual([expect.stringContaining(`${tokenFile}:2: takes a token`)])
    await writeTokens('')
    expect(await statusOf(next)).toBe(401)

    // A mistake in the settings does not hold up a rotation.
    await dsh.save(settings({ unknown: true }))
    await writeTokens(next)
    expect([await statusOf(TOKENS.alice), await statusOf(next)]).toEqual([401, 200])
    await dsh.save(settings())

    held.release()
    const alice = await dsh.client({ token: next })
    expect(stateOf(await alice.settled(id))).toBe('completed')
    expect(answerOf(await alice.send(next))).toBe('echo: [redacted]')
  })

  test('takes keys from a jwksUrl, and ends the tasks of an issuer that is removed', async () => {
    const issuer = 'urn:example:issuer'
    await dsh.save(settings({ jwt: { issuer, audience: AUDIENCE, jwksUrl: `${provider.issuer}/keys` } }))
    expect(await statusOf(sign())).toBe(401)
    const token = await sign({ iss: issuer })
    const params = { message: message(dsh.model.hold().prompt) }
    const stream = await a2a.stream('SendStreamingMessage', params, as(token).headers)
    await until(() => stream.states.includes('TASK_STATE_WORKING'))

    await dsh.save(settings({ jwt: null }))
    await stream.ended
    expect([stream.states.at(-1), await statusOf(token)]).toEqual(['TASK_STATE_CANCELED', 401])
  })
})

describe("a provider's keys", () => {
  const log = { ...console, warn() {} }
  const header = { alg: 'ES256', kid: 'only' }

  test('stay in use past their age while it is down, and not once it has withdrawn them', async () => {
    const provider = await startProvider()
    await provider.newKey('only')
    const timing = { maxAgeMs: 0, spacingMs: 0, patienceMs: 60_000 }
    const keys = new ProviderKeys({ issuer: provider.issuer, jwksUrl: null }, log, timing)
    await keys.keyFor(header)
    Object.assign(provider, { isUp: false, keys: [] })
    await expect(keys.keyFor(header)).resolves.toMatchObject({ type: 'public' })
    provider.isUp = true
    await expect(keys.keyFor(header)).rejects.toThrow('no applicable key')
  })

  test('are fetched once for many tokens, known or not', async () => {
    const provider = await startProvider()
    await provider.newKey('only')
    const keys = new ProviderKeys({ issuer: 'any', jwksUrl: `${provider.issuer}/keys` }, log)
    await Promise.allSettled(['only', 'a', 'b', 'c'].map((kid) => keys.keyFor({ ...header, kid })))
    await keys.keyFor(header)
    expect(provider.requests).toBe(1)
  })
})

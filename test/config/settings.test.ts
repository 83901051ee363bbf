import { writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { repositoriesOf } from '../../src/common/repositories.ts'
import { credentialsOf, loadConfig, runtimeSettingsOf } from '../../src/config/config.ts'
import { temporaryDirectory } from '../support/cleanup.ts'

const SECRET = 'sk-never-to-be-shown'

function settingsFile(contents) {
  const path = join(temporaryDirectory(), 'node.json')
  writeFileSync(path, contents)
  return path
}

function refusal(row, env = {}) {
  try {
    loadConfig(row, env)
  } catch (error) {
    return error.message
  }
  throw new Error('The settings were accepted')
}

describe('where settings come from', () => {
  test('no row, an empty row and empty sections all give the defaults', () => {
    const defaults = loadConfig(undefined, { DSH_HOME: '/srv/dsh' })
    expect(defaults).toMatchObject({
      dataDirectory: '/srv/dsh/a2a-node',
      server: { host: '127.0.0.1', port: 3081 },
      auth: { mode: 'bearer' },
      agent: { maxConcurrentTasks: 4, sandboxMode: 'workspace-write' },
      hub: { nodeId: null, nodeToken: null },
    })
    for (const row of [null, {}, { hub: null, peers: null, auth: { tokens: null } }]) {
      expect(loadConfig(row, { DSH_HOME: '/srv/dsh' })).toEqual(defaults)
    }
  })

  test('the environment wins over the file, and the file over the row', () => {
    const row = { hub: { nodeId: 1, eventBatchMs: 1, eventBufferSize: 1 }, agent: { maxConcurrentTasks: 1 } }
    const file = settingsFile('{ "nodeId": "2", "eventBatchMs": 2, "maxConcurrency": 2 }')
    expect(loadConfig(row, { SUNSET_CONFIG_FILE: file, SUNSET_NODE_ID: '3' })).toMatchObject({
      hub: { nodeId: '3', eventBatchMs: 2, eventBufferSize: 1 },
      agent: { maxConcurrentTasks: 2 },
    })
  })

  test("each of dsh-node-agent's variables sets its key", () => {
    const config = loadConfig(undefined, {
      SUNSET_HUB_URL: 'https://hub.example/cluster-link/hub',
      SUNSET_NODE_ID: '7',
      SUNSET_NODE_TOKEN: `${SECRET}\r\n`,
      SUNSET_ALLOW_INSECURE: 'True',
      SUNSET_MAX_CONCURRENCY: ' 2',
      SUNSET_HEARTBEAT_INTERVAL_MS: '3',
      SUNSET_EVENT_BATCH_MS: '4',
      SUNSET_EVENT_BUFFER_SIZE: '5',
      SUNSET_LOG_BUFFER_SIZE: '6',
      SUNSET_WORKSPACE: '/srv/work',
      SUNSET_WORKSPACE_ROOTS: '/srv/a: /srv/b:',
      SUNSET_DSH_VERSION: '9.9.9',
    })
    expect(config.agent).toMatchObject({ maxConcurrentTasks: 2, cwd: '/srv/work' })
    expect(config.hub).toMatchObject({
      hubUrl: 'https://hub.example/cluster-link/hub',
      nodeId: '7',
      nodeToken: SECRET,
      allowInsecure: true,
      heartbeatIntervalMs: 3,
      eventBatchMs: 4,
      eventBufferSize: 5,
      logBufferSize: 6,
      workspaceRoots: ['/srv/a', '/srv/b'],
      dshVersion: '9.9.9',
    })
  })

  test('a blank variable counts as unset', () => {
    const env = { SUNSET_NODE_ID: '', SUNSET_MAX_CONCURRENCY: ' ', SUNSET_CONFIG_FILE: '' }
    expect(loadConfig({ hub: { nodeId: '5' } }, env).hub.nodeId).toBe('5')
  })

  test('a file with a BOM, CRLF, a numeric id and blank values reads like a clean one', () => {
    const read = (contents) => loadConfig({}, { SUNSET_CONFIG_FILE: settingsFile(contents) })
    expect(read('\uFEFF{\r\n "nodeId": 12,\r\n "workspace": "",\r\n "hubUrl": null\r\n}\r\n')).toEqual(
      read('{"nodeId":"12"}'),
    )
  })

  test('quoted numbers and flags read like bare ones, and an empty file like none', () => {
    const read = (row, contents) => loadConfig(row, { SUNSET_CONFIG_FILE: settingsFile(contents) })
    expect(read({ server: { port: '80' } }, '{ "maxConcurrency": "2", "allowInsecure": "true" }')).toEqual(
      read({ server: { port: 80 } }, '{ "maxConcurrency": 2, "allowInsecure": true }'),
    )
    expect(read({}, '\n')).toEqual(loadConfig({}, {}))
  })

  test('a bare id in the file keeps all of its digits', () => {
    const file = settingsFile('{ "nodeId": 1234567890123456789 }')
    expect(loadConfig({}, { SUNSET_CONFIG_FILE: file }).hub.nodeId).toBe('1234567890123456789')
  })

  test('a ~ that no shell has expanded is the home directory', () => {
    const { agent, hub } = loadConfig({}, { SUNSET_WORKSPACE: '~/work', SUNSET_WORKSPACE_ROOTS: '/srv:~' })
    expect([agent.cwd, ...hub.workspaceRoots]).toEqual([join(homedir(), 'work'), '/srv', homedir()])
  })

  test("the store's password is masked in every spelling, unless it is a plain word", () => {
    const masked = (url) => credentialsOf(loadConfig({ server: { enabled: false }, store: { url } }, {}))
    expect(masked('postgres://user:pass%40word-1@db/a2a')).toContain('pass@word-1')
    expect(masked('postgres://user@db/a2a?password=pass-word-1')).toContain('pass-word-1')
    expect(masked('postgres://postgres:postgres@db/a2a')).toEqual(['postgres://postgres:postgres@db/a2a'])
  })

  test('every credential is known, wherever it came from', () => {
    const row = {
      auth: { tokens: ['bare-token'], clients: [{ id: 'a', tokenEnv: 'A_TOKEN' }] },
      peers: [{ name: 'p', url: 'https://peer.example', tokenEnv: 'PEER_KEY' }],
    }
    const env = {
      A_TOKEN: 'client-token',
      PEER_KEY: 'peer-token',
      SUNSET_NODE_TOKEN: 'node-key',
      A2A_NODE_STORE_SECRET_URL: 'postgres://user:store-password@db.example/a2a',
    }
    expect(credentialsOf(loadConfig(row, env))).toEqual(
      expect.arrayContaining(['bare-token', 'client-token', 'peer-token', 'node-key', 'store-password']),
    )
  })
})

test('whatever can be set for a client can be set for the subjects of a JWT', () => {
  const { auth } = loadConfig(
    { auth: { clients: [{ id: 'a', token: SECRET }], jwt: { issuer: 'https://id.example', audience: 'a' } } },
    {},
  )
  const onlyForClients = Object.keys(auth.clients[0]!).filter((key) => !(key in auth.jwt!))
  // A subject's name and token are the provider's, and its access comes from `grants`.
  expect(onlyForClients).toEqual(['id', 'token', 'tokenEnv', 'tokenFile', 'access', 'tokens'])
})

test("a JWT's subjects get the repositories of auth.jwt, and a client its own", () => {
  const jwt = { issuer: 'https://id.example', audience: 'a', repositories: ['docs'] }
  const repositories = ['app', 'docs'].map((name) => ({ name, url: `/srv/${name}` }))
  const config = loadConfig({ repositories, auth: { jwt, clients: [{ id: 'a', token: SECRET }] } }, {})
  const namesFor = (id: string) => repositoriesOf(config, { door: 'a2a', id }).map(({ name }) => name)
  expect([namesFor('jwt:https://id.example#a'), namesFor('a')]).toEqual([['docs'], ['app', 'docs']])
})

test("a caller's limit on tasks at once is its client's or its issuer's, and no other door's caller has one", () => {
  const clients = [
    { id: 'a', token: SECRET, maxConcurrentTasks: 2 },
    { id: 'b', token: `${SECRET}-b` },
  ]
  const jwt = { issuer: 'https://id.example', audience: 'node', maxConcurrentTasks: 1 }
  const { maxConcurrentTasksOf } = runtimeSettingsOf(loadConfig({ auth: { clients, jwt } }, {}))
  const limitOf = (id: string, door: 'a2a' | 'hub' = 'a2a') =>
    maxConcurrentTasksOf({ door, id, tenant: '', authenticated: true, access: 'workspace' })
  expect([limitOf('a'), limitOf('b'), limitOf('jwt:https://id.example#x'), limitOf('a', 'hub')]).toEqual([
    2,
    null,
    1,
    undefined,
  ])
})

describe('wrong settings', () => {
  const client = { id: 'a', token: SECRET }

  test.each([
    [{ sever: {} }, 'sever: unknown key; config takes a mapping with the keys: server, auth'],
    [{ agent: { maxTasks: 1 } }, 'agent.maxTasks: unknown key'],
    [{ agent: 4 }, 'agent: takes a mapping'],
    [{ server: { port: 'http' } }, 'server.port: takes a port from 0 to 65535'],
    [{ agent: { turnTimeoutMs: 2 ** 31 } }, 'agent.turnTimeoutMs: takes milliseconds from 1 to 2147483647'],
    [{ agent: { sandboxMode: 'off' } }, 'agent.sandboxMode: takes one of: read-only, workspace-write'],
    [{ agent: { contextStorePath: 'data' } }, 'agent.contextStorePath: takes an absolute path'],
    [{ store: { url: `mysql://u:${SECRET}@db` } }, 'store.url: takes a postgres:// URL'],
    [{ store: { url: `postgres://u:${SECRET}@db` } }, 'store.url: goes only with auth.clients'],
    [{ auth: { tokens: SECRET } }, 'auth.tokens: takes a list'],
    [{ auth: { tokens: [`Bearer ${SECRET}`] } }, 'auth.tokens[0]: takes a token'],
    [{ auth: { clients: [{ id: 'a' }] } }, 'auth.clients[0]: takes either token or tokenEnv'],
    [{ auth: { clients: [{ id: 'a', tokenEnv: SECRET }] } }, 'auth.clients[0].tokenEnv: takes the name'],
    [{ auth: { clients: [{ id: 'a', tokenEnv: 'UNSET_TOKEN' }] } }, 'a variable that is set'],
    [{ auth: { clients: [client, { ...client, id: 'b' }] } }, 'auth.clients[1]: takes a token that no other'],
    [{ auth: { clients: [client, { id: 'a', token: 'other' }] } }, 'auth.clients[1].id: takes an id'],
    [{ auth: { clients: [{ ...client, id: 'jwt:a#b' }] } }, 'auth.clients[0].id: takes an id that does not'],
    [{ auth: { clients: [{ id: 'a', tokenFile: '/no/such' }] } }, 'tokenFile: cannot read /no/such'],
    [
      { auth: { clients: [client], metrics: { token: SECRET } } },
      'auth.metrics: takes a token that no other',
    ],
    [{ auth: { jwt: { issuer: 'https://id.example' } } }, 'auth.jwt.audience: takes text'],
    [{ auth: { jwt: { issuer: 'http://id.example', audience: 'a' } } }, 'auth.jwt.issuer: takes an https://'],
    [
      { auth: { jwt: { issuer: 'i', audience: 'a', jwksUrl: 'http://id.example' } } },
      'jwksUrl: takes an https',
    ],
    [{ auth: { mode: 'none' }, server: { host: '0.0.0.0' } }, 'auth.mode: takes none only with a loopback'],
    [{ auth: { mode: 'none' }, server: { publicUrl: 'https://a.example' } }, 'no server.publicUrl'],
    [{ auth: { mode: 'none', tokens: [SECRET] } }, 'only without auth.tokens'],
    [{ auth: { tokens: ['7-chars'] } }, 'auth.tokens[0]: takes a token of at least 8 characters'],
    [{ auth: { clients: [{ id: 'a', token: 'short' }] } }, 'auth.clients[0]: takes a token of at least 8'],
    [{ server: { corsOrigins: ['https://a.example/app'] } }, 'server.corsOrigins[0]: takes an origin'],
    [{ auth: { mode: 'none' }, server: { corsOrigins: ['*'] } }, 'takes * only with authentication'],
    [{ peers: [{ name: 'p' }] }, 'peers[0]: takes either url or nodeId'],
    [{ peers: [{ name: 'p', url: 'https://a:b@peer.example' }] }, 'peers[0].url: takes no credentials'],
    [
      { peers: [{ name: 'p', url: 'http://peer.example', tokenEnv: 'A_KEY' }] },
      'peers[0].url: takes https://',
    ],
  ])('%j is refused by name, without its value', (row, problem) => {
    expect(refusal(row)).toContain(problem)
    expect(refusal(row)).not.toContain(SECRET)
  })

  test('a wrong value is named by the variable or file that it came from', () => {
    const file = settingsFile('{ "eventBatchMs": "soon", "nodeKey": "x" }')
    const message = refusal({}, { SUNSET_CONFIG_FILE: file, SUNSET_MAX_CONCURRENCY: 'four' })
    expect(message).toContain('SUNSET_MAX_CONCURRENCY: takes a whole number of at least 1')
    expect(message).toContain(`eventBatchMs in ${file}: takes milliseconds`)
    expect(message).toContain(`nodeKey in ${file}: unknown key`)
  })

  test.each([
    ['{\n  // The id\n  "nodeId": 1\n}', ':2: takes a JSON object, and JSON has no comments'],
    ['{\n  "nodeId": 1,\n}', ':3: takes a JSON object, and is not valid JSON (a comma'],
    ['{\n  "nodeId": 1,\n  "nodeId": 2\n}', ':3: takes a JSON object, and has nodeId twice'],
    [Buffer.from('{\n  "workspace": "/\xd6\xfa"\n}', 'latin1'), ':2: is not UTF-8'],
  ])('the file %s is refused with its line', (contents, problem) => {
    expect(refusal({}, { SUNSET_CONFIG_FILE: settingsFile(contents) })).toContain(problem)
  })

  test('a file that is broken or missing is named, and never quoted', () => {
    const file = settingsFile(`{ "nodeToken": ${SECRET} }`)
    expect(refusal({}, { SUNSET_CONFIG_FILE: file })).toContain(`${file}:1: takes a JSON object`)
    expect(refusal({}, { SUNSET_CONFIG_FILE: file })).not.toContain('sk-')
    expect(refusal({}, { SUNSET_CONFIG_FILE: `${file}.gone` })).toContain(`cannot read ${file}.gone`)
  })
})

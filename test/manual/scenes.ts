/** What the examples take for granted: the hosts that they name, a model that does as asked, and the reader's own files. */
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { packageRoot } from '../../src/common/package.ts'
import { LocalHub } from '../../src/demo/local-hub.ts'
import { installClients } from '../clients/install.ts'
import { cleanUp } from '../support/cleanup.ts'
import { connect } from '../support/client.ts'
import { freePort } from '../support/free-port.ts'
import { startModel, type Model } from '../support/model.ts'
import { startPostgres } from '../support/postgres.ts'
import { until } from '../support/wait.ts'
import { startCollector, type Collector } from '../tracing/collector.ts'
import { commit, writeFiles } from '../workspaces/origin.ts'
import { GENERATED_TOKEN, Machine, NO_SETTINGS } from './machine.ts'

export interface Scene {
  /** The section tells its reader to stop the node first. */
  readonly isNodeStopped?: boolean
  /** The parts of the shown output that differ from run to run. */
  readonly varies?: RegExp
  before?(machine: Machine): unknown
  /** Puts the section's settings where it says, if that is not the profile's file. */
  save?(machine: Machine, settings: string): unknown
  /** Checks an effect that the section promises and does not show. */
  after?(machine: Machine): unknown
}

const APP = { 'README.md': '# App\n', 'style.md': 'Be brief.\n', 'sum.sh': 'echo $((2 - 2))\n' }
const CALLERS = ['ADMIN', 'ALICE', 'BILLING', 'CI', 'OPERATOR', 'SUPPORT']

let model: Model
let collector: Collector

export async function furnishMachine(): Promise<Machine> {
  const machine = new Machine()
  const [port, closedPort] = [await freePort(), await freePort()]
  model = await startModel()
  collector = await startCollector()
  const hub = await LocalHub.start({ keys: { 12: 'the-key-of-node-12' } })
  cleanUp(() => hub.close())

  const origin = join(machine.root, 'app.git')
  mkdirSync(origin)
  commit(origin, 'main', APP)
  commit(machine.clone, 'main', APP)
  writeFiles(machine.root, {
    'etc/dsh/ci.token': 'the-token-of-ci',
    'etc/dsh/metrics.token': 'the-token-of-the-scraper',
  })
  await machine.emptyHome()
  for (const path of ['srv/review', 'opt/node-24', 'backups'])
    mkdirSync(join(machine.root, path), { recursive: true })

  machine.standIns
    .set('127.0.0.1:3081', `127.0.0.1:${port}`)
    .set('0.0.0.0', '127.0.0.1')
    .set('https://agents.example.com', `http://127.0.0.1:${port}`)
    // The node is its own peer.
    .set('https://reviewer.example.com', `http://127.0.0.1:${port}`)
    .set('https://hub.example.com/cluster-link/hub', hub.url)
    .set('http://localhost:4318', collector.url)
    .set('git@git.example.com:team/app.git', origin)
    // No example gets as far as contacting these.
    .set('https://login.example.com', `http://127.0.0.1:${closedPort}`)
    .set('proxy.example.com:3128', `127.0.0.1:${closedPort}`)
  machine.env = {
    A2A_NODE_PORT: String(port),
    DEEPSEEK_API_KEY: 'offline',
    DEEPSEEK_BASE_URL: model.url,
    A2A_TOKEN: GENERATED_TOKEN,
    REVIEWER_TOKEN: GENERATED_TOKEN,
    ...Object.fromEntries(CALLERS.map((name) => [`${name}_TOKEN`, `the-token-of-${name}`])),
  }
  return machine
}

/** Has the model answer a prompt with these tool calls, one after the other, and then with the last one's result. */
function doOn(prompt: string, ...calls: [tool: string, args: object][]) {
  model.on(prompt, ({ toolResults }) => {
    const next = calls[toolResults.length]
    return next ? { tool: next[0], arguments: next[1] } : toolResults.at(-1)!
  })
}

async function send(machine: Machine, text: string, token = GENERATED_TOKEN) {
  return (await connect(machine.localize('http://127.0.0.1:3081'), { token })).send(text)
}

async function beginWithDatabase(machine: Machine) {
  await machine.emptyHome()
  const postgres = await startPostgres()
  machine.standIns.set('postgres://node:password@db.internal/agents', `'${await postgres.createDatabase()}'`)
}

async function installClientsBeside(machine: Machine) {
  await installClients()
  mkdirSync(join(machine.clone, 'node_modules/@a2a-js'), { recursive: true })
  const names = {
    '@a2a-js/sdk': 'a2a-sdk-0.3',
    '@google': '@google',
    ai: 'ai',
    'a2a-ai-provider': 'a2a-ai-provider',
  }
  for (const [name, installed] of Object.entries(names))
    symlinkSync(
      join(packageRoot, 'test/clients/node_modules', installed),
      join(machine.clone, 'node_modules', name),
    )
}

/** The README and the guide are for a reader who has no key. */
function withoutKey(machine: Machine) {
  machine.env = { ...machine.env, DEEPSEEK_API_KEY: undefined }
}

/** By the page and the anchor of the section. Most sections need none. */
export const SCENES: Record<string, Scene> = {
  'README.md#dsh-a2a-node': { before: withoutKey },
  'README.md#kill-it-mid-turn': {
    varies: /(?<=interrupted after )\d+/g,
    // On a loaded machine, a few seconds may not be enough for the task to begin.
    before: (machine) =>
      machine.run(
        machine.localize(`sleep() {
          until curl -s "http://127.0.0.1:3081/tasks?status=TASK_STATE_WORKING" \\
            -H "Authorization: Bearer $(cat .local/dsh/a2a-node/token)" |
            grep todos; do command sleep 0.1; done
        }`),
      ),
  },
  'docs/guide.md#1-start-a-node': { before: withoutKey },
  'docs/guide.md#5-deploy-it': {
    isNodeStopped: true,
    before: (machine) => machine.save(NO_SETTINGS),
    save: (machine, settings) => writeFiles(machine.home, { '.dsh/cordis.patch.yml': settings }),
  },
  'docs/clients.md#the-javascript-sdk': { before: installClientsBeside },
  'docs/erasure.md#erasure': {
    async before(machine) {
      await machine.save(`${NO_SETTINGS}    auth: { clients: [{ id: acme, token: the-token-of-acme }] }\n`)
      await machine.needNode()
      await machine.run('dsh-a2a-node send --context ticket-4711 Hello')
      await send(machine, 'Hello', 'the-token-of-acme')
    },
  },
  'docs/hub.md#the-hub': {
    after: (machine) => expect.poll(() => machine.run('dsh-a2a-node status')).toMatch(/^Hub +ready, 12 at/m),
  },
  'docs/migration.md#from-ai_minddsh-a2a': {
    async before(machine) {
      await machine.needNode()
      const { sessionId } = JSON.parse(await machine.run('dsh-a2a-node send --json Hello'))
      const [key, cwd] = ['a'.repeat(64), join(machine.home, '.dsh-workspaces/default')]
      const binding = JSON.stringify({ version: 1, key, sessionId, cwd, presetId: null })
      writeFiles(machine.root, { [`srv/old-contexts/${key}.json`]: binding })
    },
  },
  'docs/monitoring.md#the-usage-report': {
    varies: /(?<=TOKENS\n)[^]*/g,
    before: async (machine) => {
      await machine.needNode()
      await machine.run('dsh-a2a-node send Hello')
    },
  },
  'docs/monitoring.md#traces': {
    async after(machine) {
      await machine.run('dsh-a2a-node send Hello')
      await until(() => collector.requests.length > 0)
    },
  },
  'docs/operations.md#restoring': { isNodeStopped: true, after: (machine) => machine.needNode() },
  'docs/peers.md#peers': {
    before: () =>
      doOn('have the reviewer check', ['ask_peer', { peer: 'reviewer', message: 'Review this diff' }]),
    after: () =>
      expect(model.requestsFor('have the reviewer check').at(-1)!.toolResults[0]).toContain('echo:'),
  },
  'docs/results.md#an-answer-in-json': {
    before: () => doOn('Do the tests pass?', ['submit_answer', { value: { ok: true } }]),
  },
  'docs/results.md#published-files': {
    async before(machine) {
      writeFiles(machine.home, { '.dsh-workspaces/default/build.tar': Buffer.alloc(4_000_000) })
      doOn('Publish the build', ['publish_artifact', { path: 'build.tar', name: 'build.tar' }])
      const { artifacts } = await send(machine, 'Publish the build')
      await machine.run(
        `URL='${artifacts.find(({ name }) => name === 'build.tar')!.parts[0]!.content!.value}'`,
      )
    },
    after: ({ clone }) => expect(readFileSync(join(clone, 'build.tar')).length).toBe(4_000_000),
  },
  'docs/scaling.md#setting-up': {
    isNodeStopped: true,
    async before(machine) {
      await beginWithDatabase(machine)
      machine.env = { ...machine.env, DSH_HOME: join(machine.home, '.dsh') }
    },
    async after(machine) {
      await machine.run('dsh-a2a-node send Hello; dsh-a2a-node doctor')
      expect(existsSync(join(machine.home, '.dsh/a2a-node/journal.sqlite'))).toBe(false)
    },
  },
  'docs/scaling.md#moving-a-single-node': {
    isNodeStopped: true,
    async before(machine) {
      await beginWithDatabase(machine)
      await machine.needNode()
      await send(machine, 'Hello')
      await machine.stopNode()
    },
    async after(machine) {
      expect(existsSync(join(machine.home, '.dsh/a2a-node/journal.sqlite.moved'))).toBe(true)
      await machine.emptyHome()
    },
  },
  'docs/workspaces.md#workspaces-and-repositories': {
    before: () =>
      doOn('Fix the failing test', ['bash', { command: 'sed -i s/-/+/ sum.sh', description: 'Mend' }]),
    after: ({ clone }) => expect(readFileSync(join(clone, 'sum.sh'), 'utf8')).toContain('2 + 2'),
  },
}

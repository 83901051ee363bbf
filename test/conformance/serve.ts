/** The server side of the A2A conformance kit: real dsh and a scripted model, on loopback with auth off. */
import { spawn } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { findPackage, manifest } from '../../src/common/package.ts'
import { prepareProfile, PROFILE } from '../../src/cli/start/profile.ts'
import { serveModel } from '../../src/demo/model-server.ts'
import { OUTPUT_FILE, playScenario } from './scenarios.ts'

const config = {
  server: { port: 0, grpcPort: 0 },
  auth: { mode: 'none' },
  // The kit wants some media type to be refused, and its schema forbids any field that v1.0 lacks.
  card: process.argv.includes('--default-card')
    ? {}
    : { inputModes: ['text/*', 'application/json', 'image/*'], legacyFields: false },
  push: { allowHosts: ['localhost', '127.0.0.1'] },
}

const root = realpathSync(mkdtempSync(join(tmpdir(), 'a2a-node-conformance-')))
const home = join(root, 'home')
const workspace = join(root, 'workspace')
mkdirSync(workspace)
writeFileSync(join(workspace, OUTPUT_FILE), 'Generated file content')

const settingsFile = prepareProfile(home, { ui: true })
const fixture = {
  id: 'conformance-fixture',
  name: join(import.meta.dirname, 'fixture-plugin.ts'),
  config: { pluginDirectory: join(dirname(settingsFile), 'node_modules', manifest.name) },
}
const offline = { id: 'web-search-deepseek', disabled: true }
writeFileSync(settingsFile, JSON.stringify([offline, { id: 'a2a-node', config }, { insert: [fixture] }]))

const model = await serveModel(playScenario)
const command = [join(findPackage('@deepseek-ai/dsh')!, 'lib/bin.js'), '--profile', PROFILE]
const dsh = spawn(process.execPath, [...command, '--no-open', '--port', '0'], {
  cwd: workspace,
  stdio: ['ignore', 'pipe', 'inherit'],
  // Nothing else is inherited, so that no hub or model of the developer's own is ever reached.
  env: {
    PATH: process.env.PATH,
    HOME: root,
    DSH_HOME: home,
    DSH_TELEMETRY_DISABLED: '1',
    DEEPSEEK_API_KEY: 'offline',
    DEEPSEEK_BASE_URL: model.url,
  },
})
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => dsh.kill())
dsh.on('close', (code) => {
  rmSync(root, { recursive: true, force: true })
  process.exit(code)
})

let url: string | undefined
let isPatched = false
for await (const line of createInterface(dsh.stdout)) {
  url ??= /^dsh-a2a-node a2a: (\S+)/.exec(line)?.[1]
  isPatched ||= line === 'conformance fixture: ready'
  if (url && isPatched) break
}
if (url && isPatched) console.log(url)
dsh.stdout.resume()

import { generateKeyPairSync, randomUUID } from 'node:crypto'
import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { Agent, fetch as fetchWith } from 'undici'
import { expect, test } from 'vitest'
import { parseAllDocuments } from 'yaml'
import { packageRoot } from '../../src/common/package.ts'
import { message, wire } from '../a2a/support.ts'
import { cli, spawnCli } from '../cli/support.ts'
import { example } from '../manual/pages.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { freePort } from '../support/free-port.ts'
import { startModel } from '../support/model.ts'
import { startPostgres } from '../support/postgres.ts'
import { runProgram, runToEnd } from '../support/program.ts'
import { until } from '../support/wait.ts'

const objectsOf = (changes = {}) =>
  parseAllDocuments(example('docs/deployment.md#kubernetes', 'yaml', changes)).map((each) => each.toJS())

/** An API server on loopback, with its own etcd and no nodes. Resolves to a function that validates an object. */
async function startApiServer() {
  const [root, token] = [temporaryDirectory(), randomUUID()]
  const [etcd, etcdPeer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`]
  const port = await freePort()
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
  writeFileSync(join(root, 'key.pem'), privateKey.export({ type: 'pkcs1', format: 'pem' }))
  writeFileSync(join(root, 'tokens.csv'), `${token},test,test,system:masters\n`)
  const run = (command: string, flags: object) =>
    runProgram(
      command,
      Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
      { cwd: root },
    )
  run('etcd', {
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': etcdPeer,
    'unsafe-no-fsync': true,
  })
  run('kube-apiserver', {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': port,
    'cert-dir': root,
    'token-auth-file': 'tokens.csv',
    'service-account-issuer': 'test',
    'service-account-key-file': 'key.pem',
    'service-account-signing-key-file': 'key.pem',
  })
  const request = (path: string, body?: object) =>
    fetchWith(`https://127.0.0.1:${port}${path}`, {
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      dispatcher: new Agent({ connect: { ca: readFileSync(join(root, 'apiserver.crt')) } }),
    })
  const isReady = (path: string) =>
    Promise.try(() => request(path)).then(
      ({ ok }) => ok,
      () => false,
    )
  await until(async () => (await isReady('/readyz')) && isReady('/api/v1/namespaces/default'), 300_000)

  return async (object: any) => {
    const group = object.apiVersion === 'v1' ? '/api/v1' : `/apis/${object.apiVersion}`
    const path = `${group}/namespaces/default/${object.kind.toLowerCase()}s?dryRun=All&fieldValidation=Strict`
    const response = await request(path, object)
    return response.ok ? response.headers.get('warning') : ((await response.json()) as Error).message
  }
}

/** As the kubelet does it: each version is a directory, and one link is swapped for another. */
function mountConfigMap(mount: string, patch: string) {
  const version = `..${randomUUID()}`
  mkdirSync(join(mount, version), { recursive: true })
  writeFileSync(join(mount, version, 'cordis.patch.yml'), patch)
  symlinkSync(version, join(mount, '..data_tmp'))
  renameSync(join(mount, '..data_tmp'), join(mount, '..data'))
  const file = join(mount, 'cordis.patch.yml')
  if (!existsSync(file)) symlinkSync('..data/cordis.patch.yml', file)
}

test('an API server takes every object without a warning, and would refuse a slip', async () => {
  const faultOf = await startApiServer()
  for (const object of objectsOf()) expect(await faultOf(object), object.kind).toBeNull()
  expect(await faultOf(objectsOf({ preStop: 'prestop' })[2])).toContain('prestop')
})

test("its settings and its init script start a replica with the image's command, which passes its probe and follows the ConfigMap", async () => {
  const root = temporaryDirectory()
  const [home, settings, shared] = ['data/dsh-home', 'settings', 'shared'].map((name) => join(root, name))
  const [configMap, , deployment] = objectsOf({ '/srv/shared': shared, '-sfn /settings': `-sfn ${settings}` })
  const { initContainers, containers } = deployment.spec.template.spec
  const patch: string = configMap.data['cordis.patch.yml']
  mountConfigMap(settings!, patch)
  const [shell, ...script] = initContainers[0].command
  // A pod that restarts runs it again on the same volumes.
  for (const _ of [1, 2]) await runToEnd(shell, script, { env: { DSH_HOME: home } })

  const [model, postgres, port] = [await startModel(), await startPostgres(), await freePort()]
  const [, ...command] = JSON.parse(
    /^CMD (.*)/m.exec(readFileSync(join(packageRoot, 'Dockerfile'), 'utf8'))![1]!,
  )
  await spawnCli({ home }, command, {
    A2A_NODE_PORT: String(port),
    A2A_NODE_STORE_SECRET_URL: await postgres.createDatabase(),
    CI_TOKEN: 'token-of-the-only-client',
    DEEPSEEK_API_KEY: 'offline',
    DEEPSEEK_BASE_URL: model.url,
  }).printed(/is running\./)

  expect((await fetch(`http://127.0.0.1:${port}${containers[0].readinessProbe.httpGet.path}`)).status).toBe(
    200,
  )
  expect((await cli({ home }, ['send', 'hello'])).stdout).toBe('echo: hello\n')
  expect(realpathSync(`${home}-workspaces`)).toBe(join(shared!, 'callers'))
  expect(existsSync(join(home!, 'a2a-node/journal.sqlite'))).toBe(false)

  const { result } = await wire({ url: `http://127.0.0.1:${port}` }).rpc(
    'SendMessage',
    { message: message(model.hold().prompt), configuration: { returnImmediately: true } },
    { authorization: 'Bearer token-of-the-only-client' },
  )
  mountConfigMap(settings!, patch.replace('id: ci', 'id: other'))
  await until(async () => (await cli({ home }, ['tasks', result.task.id])).stdout.includes('canceled'))
})

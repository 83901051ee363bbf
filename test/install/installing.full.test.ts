/** Each way of installing, outside the checkout and on the system's own Node, ends with a task answered. */
import { cpSync, existsSync, globSync, mkdirSync, writeFileSync } from 'node:fs'
import { basename, delimiter, join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { packageRoot } from '../../src/common/package.ts'
import { example } from '../manual/pages.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, connect } from '../support/client.ts'
import { FREE_PORTS, pasteCurlLine } from '../support/launcher.ts'
import { startModel } from '../support/model.ts'
import { runProgram, runToEnd } from '../support/program.ts'

const INSTALL_MS = 480_000

const root = temporaryDirectory()
const clone = join(root, 'clone')
const systemPath = process.env.PATH!.split(delimiter).filter((entry) => !entry.includes('node_modules'))
const env = { PATH: systemPath.join(delimiter), XDG_CACHE_HOME: join(root, 'cache') }

let freshStart
let tarball

beforeAll(async () => {
  await commitWorkingTree(clone)
  const launcher = runProgram('npm', ['start', '--', ...FREE_PORTS], { cwd: clone, env })
  freshStart = { task: await pasteCurlLine(launcher, INSTALL_MS), launcher }
  await launcher.kill()
  await runToEnd('npm', ['pack', '--pack-destination', root], { cwd: clone, env })
  tarball = globSync(join(root, '*.tgz'))[0]
}, INSTALL_MS)

test('npm start works on a fresh clone, and leaves the checkout clean', async () => {
  expectDemoAnswer(freshStart.task)
  expect(freshStart.launcher.output).toContain('Installing dependencies')
  expect(await runToEnd('git', ['status', '--porcelain'], { cwd: clone })).toBe('')
})

test('publint finds nothing in the package', async () => {
  expect(await runToEnd('publint', ['run', tarball, '--strict'])).toContain('All good')
})

test('npm install <tarball>, then npx dsh-a2a-node start, which installs dsh once', async () => {
  const project = emptyProject()
  cpSync(tarball, join(project, basename(tarball)))
  const commands = example('docs/install.md#as-a-package', 'sh', { npx: 'exec npx --no' })
  const first = runProgram('bash', ['-ec', [commands.trim(), ...FREE_PORTS].join(' ')], optionsFor(project))
  expectDemoAnswer(await pasteCurlLine(first, INSTALL_MS))
  expect(first.output).toContain('Installing dsh 0.1.0-rc.8')
  await first.kill()

  const second = npxStart(project)
  expectDemoAnswer(await pasteCurlLine(second))
  expect(second.output).not.toContain('Installing')
})

test('npm install <git URL>, then npx dsh-a2a-node start', async () => {
  const project = await projectWith(`git+file://${clone}`)
  expectDemoAnswer(await pasteCurlLine(npxStart(project), INSTALL_MS))
})

test.each([
  { place: 'docs/install.md#into-your-own-dsh', flags: '--no-open --port 0' },
  { place: 'docs/install.md#without-a-ui', flags: '' },
])('the commands at $place', async ({ place, flags }) => {
  const model = await startModel()
  const home = join(temporaryDirectory(), 'home')
  const options = {
    cwd: root,
    env: { DSH_HOME: home, DEEPSEEK_API_KEY: 'offline', DEEPSEEK_BASE_URL: model.url, A2A_NODE_PORT: '0' },
  }
  const dshCommand = `dsh() { '${process.execPath}' '${await installedDsh()}' "$@"; }`
  const [add, start] = example(place, 'sh').trim().split('\n')
  await runToEnd('bash', ['-c', `${dshCommand}; ${add}`], options)
  if (!flags) writeFileSync(join(home, 'profiles/server/cordis.patch.yml'), example(place, 'yaml'))

  const dsh = runProgram('bash', ['-c', `${dshCommand}; ${start} ${flags}`], options)
  const [, url] = await dsh.printed(/^dsh-a2a-node a2a: (\S+)/m)
  const token = await runToEnd('cat', [join(home, 'a2a-node/token')])
  const client = await connect(url, { token: token.trim() })
  expect(answerOf(await client.send('hello'))).toBe('echo: hello')
  expect(model.requestsFor('hello').flatMap(({ tools }) => tools)).toContain('ask_user_question')
})

/** A repository with what a commit would hold now, so that uncommitted work is tested too. */
async function commitWorkingTree(target) {
  const files = await runToEnd('git', ['ls-files', '-coz', '--exclude-standard'], { cwd: packageRoot })
  for (const file of files.split('\0').filter((name) => name && existsSync(join(packageRoot, name)))) {
    cpSync(join(packageRoot, file), join(target, file))
  }
  const git = (...args) =>
    runToEnd('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], { cwd: target })
  await git('init')
  await git('add', '--all')
  await git('commit', '--no-gpg-sign', '--message', 'Working tree')
}

function emptyProject() {
  const project = join(temporaryDirectory(), 'project')
  mkdirSync(project)
  writeFileSync(join(project, 'package.json'), '{}')
  return project
}

async function projectWith(source) {
  const project = emptyProject()
  await runToEnd('npm', ['install', source], { cwd: project, env })
  return project
}

function optionsFor(project) {
  return { cwd: project, env: { ...env, DSH_HOME: join(project, '../home') } }
}

function npxStart(project) {
  return runProgram('npx', ['--no', 'dsh-a2a-node', 'start', ...FREE_PORTS], optionsFor(project))
}

/** The pinned host that `start` installs, which shares no module with the checkout. */
async function installedDsh() {
  const find = () => globSync(join(root, 'cache/*/*/node_modules/@deepseek-ai/dsh/lib/bin.js'))[0]
  if (!find()) {
    const cwd = await projectWith(tarball)
    await runToEnd('npx', ['--no', 'dsh-a2a-node', 'start', '--install-only'], { cwd, env })
  }
  return find()
}

function expectDemoAnswer(task) {
  expect(task.status.state).toBe('TASK_STATE_COMPLETED')
  expect(task.artifacts[0].parts[0].text).toContain('offline demo model')
}

/** The plugin in a dsh that is not the tested one. */
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { REPLICA_PATCH } from '../../src/common/package.ts'
import { watchRetirements } from '../../src/harness/compat/retirement.ts'
import { cli } from '../cli/support.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { statusTextOf } from '../support/client.ts'
import { prepareDsh, startDsh } from '../support/dsh.ts'
import { ui } from './support.ts'

/** A package with no code, so that whatever imports it fails. */
function stubPackage(modules: string, name: string, version: string) {
  const directory = join(modules, '@deepseek-ai', name)
  mkdirSync(directory, { recursive: true })
  writeFileSync(join(directory, 'package.json'), JSON.stringify({ version }))
}

test.each([
  ['a node', []],
  ['a replica', ['--patch', REPLICA_PATCH]],
])('on an unsupported dsh, %s prints one line and leaves dsh running', async (_, flags) => {
  const dsh = await prepareDsh({ flags })
  stubPackage(
    join(dirname(dsh.settingsFile), 'node_modules/dsh-a2a-node/node_modules'),
    'dsh-session',
    '0.1.5-rc.2',
  )
  await dsh.start()
  expect(await ui(dsh, 'session.list')).toMatchObject({ items: [] })
  expect(dsh.output.split('\n').filter((line) => line.includes('a2a-node'))).toEqual([
    expect.stringMatching(/dsh 0\.1\.5-rc\.2 is not supported.*`dsh-a2a-node start/),
  ])
  expect(await dsh.stop()).toBe(0)
})

test.each(['0.1.0-rc.6', '0.1.5-rc.2'])(
  'doctor says in one line that dsh %s will not do',
  async (version) => {
    const home = temporaryDirectory()
    for (const name of ['dsh', 'dsh-fs', 'dsh-shell'])
      stubPackage(join(home, 'profiles/node_modules'), name, version)
    const { code, stdout } = await cli({ home }, ['doctor'])
    expect(code).toBe(1)
    expect(stdout).toMatch(
      new RegExp(`^problem +host .*dsh ${version}.*\n +To mend it, .*dsh-a2a-node start`, 'm'),
    )
  },
)

test('doctor accepts an admitted dsh, whose packages are not the pinned ones', async () => {
  const home = temporaryDirectory()
  stubPackage(join(home, 'profiles/node_modules'), 'dsh', '0.1.1-rc.2')
  expect((await cli({ home }, ['doctor'])).stdout).toMatch(/^ok +host +dsh 0\.1\.1-rc\.2$/m)
})

test('a build of dsh whose private state differs is named at load, and runs no agent', async () => {
  const name = join(temporaryDirectory(), 'other-spill-store.mjs')
  writeFileSync(name, `export const apply = (ctx) => void ctx.provide('spillStore', { saveText() {} })`)
  const patch = [{ id: 'spill-local', disabled: true }, { insert: [{ id: 'other-spill-store', name }] }]
  const dsh = await startDsh({ ui: false, patch })
  await expect.poll(() => JSON.stringify(dsh.log)).toContain('lacks spillStore.saveText')
  expect(statusTextOf(await (await dsh.client()).send('hello'))).toContain('lacks spillStore.saveText')
  expect(dsh.model.requests).toEqual([])
})

test("a replica's session storage refuses a coordinator whose private state differs", () => {
  const coordinator = { retirements: new Map(), live: new Set() }
  expect(() => watchRetirements({} as any, coordinator as any)).toThrow(
    'lacks PersistenceCoordinator.live, PersistenceCoordinator.states',
  )
})

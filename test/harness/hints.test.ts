import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { ui } from './support.ts'

let dsh: Dsh
let root: string
let outside: string

beforeAll(async () => {
  dsh = await startDsh({
    patch: [{ insert: [{ id: 'hints', name: join(import.meta.dirname, 'hints-plugin.ts') }] }],
  })
  root = join(dsh.root, 'projects')
  outside = join(dsh.root, 'projects-other')
  for (const directory of [root, outside]) mkdirSync(directory)
  writeFileSync(join(root, 'file'), '')
  symlinkSync(outside, join(root, 'link'))
  symlinkSync(join(outside, 'absent'), join(root, 'dangling'))
})

async function locate(hint: string, workspaceRoots: string[] = [], open = false): Promise<any> {
  const body = JSON.stringify({ hint, workspaceRoots, open })
  return (await fetch(new URL('/locate', dsh.uiUrl), { method: 'POST', body })).json()
}

const registered = async (path: string) =>
  (await ui(dsh, 'workspace.list')).items.find((item: any) => item.path === path)
const refusal = (text: string) => ({ reason: 'invalid', message: expect.stringContaining(text) })

describe('a workspace hint', () => {
  test('that is a new path is created only on opening, and then known by id and title', async () => {
    const cwd = join(root, 'new/项目 a')
    expect(await locate(`${cwd}/`, [root])).toMatchObject({ cwd, presetId: 'standard' })
    expect([existsSync(join(root, 'new')), await registered(cwd)]).toEqual([false, undefined])

    const { sessionId } = await locate(cwd, [root], true)
    const { workspaceId, title } = await registered(cwd)
    await expect.poll(() => registered(cwd)).toMatchObject({ sessionIds: [sessionId] })
    for (const hint of [workspaceId, title, cwd]) {
      expect(await locate(hint)).toMatchObject({ cwd })
      expect(await locate(hint, [outside])).toEqual(refusal('workspaceRoots'))
    }
  })

  test.each([
    '../projects-other/a',
    'new/../../projects-other',
    'link',
    'link/a',
    'link/../a',
    'dangling',
    'file',
    'file/a',
    'a\0',
  ])('is refused for %j below a root, and nothing is created', async (way) => {
    expect(await locate(`${root}/${way}`, [root], true)).toEqual(refusal('workspaceRoots'))
    expect(readdirSync(outside)).toEqual([])
  })

  test('must, with no roots, lie in the default workspace or a registered one', async () => {
    const cwd = join(dsh.workspace, 'part')
    expect(await locate(cwd)).toMatchObject({ cwd })
    expect(await locate(outside)).toEqual(refusal('workspaceRoots'))
    expect(await locate('part')).toEqual(refusal('not found'))
  })

  test("may, with / as a root, be anywhere but in or around dsh's home", async () => {
    expect(await locate(outside, ['/'])).toMatchObject({ cwd: outside })
    for (const hint of ['/', dsh.home, join(dsh.dataDirectory, 'a')]) {
      expect(await locate(hint, ['/'])).toEqual(refusal("dsh's home"))
    }
  })

  test('is refused for a title that two workspaces share', async () => {
    for (const parent of ['one', 'two']) await locate(join(root, parent, 'twin'), [root], true)
    expect(await locate('twin')).toEqual(refusal('several workspaces'))
  })
})

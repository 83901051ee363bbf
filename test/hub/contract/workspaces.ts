import { mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { ui } from '../../harness/support.ts'
import { call, marker } from '../../support/model.ts'
import type { Cluster } from '../support/cluster.ts'

export function workspaces(c: Cluster & { root: string }) {
  const runIn = (workspace: string, fields?: object) =>
    c.run(call('write', { file_path: marker(), content: 'here' }), { metadata: { workspace }, ...fields })

  describe('a workspace hint', () => {
    test('creates a new path inside the roots, which its title and its id then name', async () => {
      const directory = join(c.root, 'project')
      const { taskId } = await runIn(directory)
      expect((await c.reached(taskId, 'started')).data.workspace).toBe(directory)
      await runIn('project')
      const { items } = await ui(c.dsh, 'workspace.list')
      await runIn(items.find(({ path }: any) => path === directory).workspaceId)
      expect(readdirSync(directory)).toHaveLength(3)
    })

    test('binds its conversation: another name for the same place is taken, another place is not', async () => {
      const directory = join(c.root, 'bound')
      const { contextId } = await runIn(directory)
      expect((await runIn('bound', { contextId })).kind).toBe('completed')
      expect((await runIn(join(c.root, 'other'), { contextId })).message).toBe(
        `workspace conflict: context is bound to "${directory}"`,
      )
      expect(readdirSync(c.root)).not.toContain('other')
    })

    test('is refused if it leaves the roots or names nothing, and nothing is created or run', async () => {
      const outside = join(c.root, '..', 'outside')
      mkdirSync(outside)
      symlinkSync(outside, join(c.root, 'link'))
      const requests = c.model.requests.length
      for (const hint of [`${c.root}/../outside/new`, join(c.root, 'link', 'new'), 'no such title']) {
        const { taskId } = await runIn(hint)
        expect(c.events(taskId)).toMatchObject([
          { kind: 'failed', message: expect.stringMatching(/^workspace /) },
        ])
      }
      expect(readdirSync(outside)).toEqual([])
      expect(c.model.requests).toHaveLength(requests)
    })
  })
}

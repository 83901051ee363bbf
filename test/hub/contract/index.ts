/** What the node must do on any ClusterLinkHub. The groups share one hub and one dsh, and run in order. */
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll } from 'vitest'
import { temporaryDirectory } from '../../support/cleanup.ts'
import { startCluster, type Cluster } from '../support/cluster.ts'
import type { TestHub } from '../support/hubs.ts'
import { dispatches } from './dispatches.ts'
import { envelopes } from './envelopes.ts'
import { faults } from './faults.ts'
import { payloads } from './payloads.ts'
import { reports } from './reports.ts'
import { workspaces } from './workspaces.ts'

export function hubContract(startHub: () => Promise<TestHub>) {
  const cluster = {} as Cluster & { root: string }
  beforeAll(async () => {
    const root = join(temporaryDirectory(), 'root')
    mkdirSync(root)
    const env = { SUNSET_WORKSPACE_ROOTS: root, SUNSET_HEARTBEAT_INTERVAL_MS: '100' }
    Object.assign(cluster, await startCluster(await startHub(), { env }), { root })
  })

  for (const group of [dispatches, envelopes, payloads, workspaces, reports, faults]) group(cluster)
}

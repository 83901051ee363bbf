/**
 * Adds up what all of a sandbox's processes use. A node is seldom allowed to create a cgroup, and without one
 * the kernel limits memory only per process, and does not limit root's number of processes at all.
 */
import { readdir, readFile, readlink, statfs } from 'node:fs/promises'
import { TEMPORARY_DIRECTORIES } from './bubblewrap.ts'
import type { SandboxSettings } from './settings.ts'

/** Describes, for the agent, the limit that the sandbox has exceeded. `pid` is the sandbox's first process. */
export async function exceededLimit(pid: number, settings: SandboxSettings): Promise<string | undefined> {
  const { maxProcesses, maxMemoryBytes } = settings
  const root = `/proc/${pid}/root`
  // Until bubblewrap has changed its root, this is the host's `/proc`. Only there does `self` resolve for the node.
  if (await readlink(`${root}/proc/self`).catch(() => undefined)) return undefined

  // A sandbox or a process that has ended meanwhile uses nothing.
  const pids = (await readdir(`${root}/proc`).catch(() => [])).filter((name) => /^\d+$/u.test(name))
  let threads = pids.length
  let bytes = 0
  for (const id of pids) {
    if (threads > maxProcesses) break
    const status = await readFile(`${root}/proc/${id}/status`, 'utf8').catch(() => '')
    threads += field(status, 'Threads') - 1
    bytes += 1024 * (field(status, 'RssAnon') + field(status, 'RssShmem') + field(status, 'VmSwap'))
  }
  for (const directory of TEMPORARY_DIRECTORIES) {
    const space = await statfs(root + directory).catch(() => undefined)
    if (space) bytes += (space.blocks - space.bfree) * space.bsize
  }
  if (threads > maxProcesses) return `it had more than ${maxProcesses} processes and threads`
  return bytes > maxMemoryBytes ? `it used more than ${maxMemoryBytes} bytes of memory` : undefined
}

function field(status: string, name: string): number {
  return Number(new RegExp(`\\n${name}:\\s+(\\d+)`, 'u').exec(status)?.[1] ?? 0)
}

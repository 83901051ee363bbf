/**
 * What all of a sandbox's processes use together. Without a control group, which a node seldom may create, the kernel
 * limits memory only for each process, and the number of processes for anybody but root.
 */
import { readdir, readFile, readlink, statfs } from 'node:fs/promises'
import { TEMPORARY_DIRECTORIES } from './bubblewrap.ts'
import type { SandboxSettings } from './settings.ts'

/** The limit that the sandbox with this first process is over, in words for its agent. */
export async function exceededLimit(pid: number, settings: SandboxSettings): Promise<string | undefined> {
  const { maxProcesses, maxMemoryBytes } = settings
  const root = `/proc/${pid}/root`
  // Until bubblewrap has changed the root, these are the host's processes, among which the node finds itself.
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

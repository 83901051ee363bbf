import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { temporaryDirectory } from '../support/cleanup.ts'
import { runProgram, runToEnd } from '../support/program.ts'

/**
 * A real file system of a few megabytes, which can be filled or made read-only even for root. It is mounted
 * in a Linux namespace of its own, so it needs no privilege and is gone when the test ends.
 */
export async function mountSmallDisk() {
  const path = join(temporaryDirectory(), 'disk')
  mkdirSync(path)
  const script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec cat'
  const holder = runProgram('unshare', ['--map-root-user', '--mount', 'sh', '-c', script, path])
  await holder.printed(/mounted/)
  const enter = [`--target=${holder.child.pid}`, '--user', '--mount', '--preserve-credentials', '--wd=.']
  const outside = join(`/proc/${holder.child.pid}/root`, path)
  const filler = join(outside, 'filler')

  return {
    /** As programs that are started through `launcher` see it. */
    path,
    launcher: ['nsenter', ...enter],
    /** As the test sees it. */
    outside,
    fill() {
      try {
        writeFileSync(filler, Buffer.alloc(17 * 2 ** 20))
      } catch (error: any) {
        if (error.code !== 'ENOSPC') throw error
      }
    },
    free: () => rmSync(filler),
    remount: (mode: 'ro' | 'rw') =>
      runToEnd('nsenter', [...enter, 'mount', '-o', `remount,bind,${mode}`, path]),
  }
}

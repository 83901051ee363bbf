/**
 * Hands checks to a child process, so that no schema can hold the node's event loop or fill its heap. A thread
 * would not do: one that runs out of memory can take its process with it.
 */
import { fork, type ChildProcess } from 'node:child_process'
import { extname, join } from 'node:path'
import type { SchemaCheck, Finding } from './checker-process.ts'

const PROGRAM = join(import.meta.dirname, `checker-process${extname(import.meta.filename)}`)
const MAX_HEAP_MIB = 256
const IDLE_MS = 30_000

export class Checker {
  /** The checks that wait, by principal. The principal that was served longest ago comes first. */
  readonly #queues = new Map<string, (() => Promise<void>)[]>()
  #child: ChildProcess | undefined
  #idleTimer: NodeJS.Timeout | undefined

  countOf(principal: string): number {
    return this.#queues.get(principal)?.length ?? 0
  }

  /** Principals take turns, so that one with many costly checks delays another by one of them. */
  check(principal: string, check: SchemaCheck): Promise<Finding> {
    return new Promise((resolve, reject) => {
      const isIdle = this.#queues.size === 0
      const queue = this.#queues.get(principal) ?? []
      // A check is tried twice, since something else may have killed the child process.
      const attempt = () => this.#ask(check)
      queue.push(() => attempt().catch(attempt).then(resolve, reject))
      this.#queues.set(principal, queue)
      if (isIdle) void this.#serve()
    })
  }

  async #serve(): Promise<void> {
    clearTimeout(this.#idleTimer)
    for (const [principal, queue] of this.#queues) {
      await queue.shift()?.()
      this.#queues.delete(principal)
      if (queue.length > 0) this.#queues.set(principal, queue)
    }
    this.#child?.unref()
    this.#child?.channel?.unref()
    this.#idleTimer = setTimeout(() => this.#child?.connected && this.#child.disconnect(), IDLE_MS).unref()
  }

  async #ask(check: SchemaCheck): Promise<Finding> {
    const child = (this.#child = this.#child?.connected ? this.#child : start())
    const { promise, resolve, reject } = Promise.withResolvers<Finding>()
    const onExit = (code: number | null, signal: string | null) => {
      // V8 aborts when its heap is full.
      if (signal === 'SIGABRT') resolve(null)
      else reject(new Error(`the process that checks schemas ended (${signal ?? code})`))
    }
    child.on('message', resolve).on('exit', onExit).on('error', reject).ref()
    try {
      child.send(check)
      return await promise
    } catch (error) {
      child.kill('SIGKILL')
      throw error
    } finally {
      // A child's channel can still look open for a moment after the child has ended.
      if (child.killed || child.signalCode !== null || child.exitCode !== null) this.#child = undefined
      child.off('message', resolve).off('exit', onExit).off('error', reject)
    }
  }
}

/**
 * Starts the child. It runs code that was generated from a caller's schema, so it gets none of the node's variables.
 */
function start(): ChildProcess {
  const execArgv = [`--max-old-space-size=${MAX_HEAP_MIB}`]
  const child = fork(PROGRAM, { execArgv, env: {}, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] })
  return child.on('error', () => 'a check that is under way hears of it itself')
}

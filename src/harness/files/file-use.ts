/** What a session's events say about its use of its directory. */
import { relative, resolve } from 'node:path'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { contains } from '../../workspaces/paths.ts'
import { SAMPLE_SIZE } from '../../workspaces/sample.ts'
import { textIn } from '../transcript.ts'
import { toolResultOf } from '../compat/events.ts'

const NO_FILES = new Set([
  'ask_user_question',
  'exit_plan_mode',
  'submit_answer',
  'todo_write',
  'web_fetch',
  'web_search',
])
const READERS = new Set(['read', 'read_image', 'glob', 'grep', 'publish_artifact'])

/** Each tool that writes one file, with the argument that names it. */
export const WRITERS = new Map([
  ['write', 'file_path'],
  ['edit', 'file_path'],
  ['str_replace_editor', 'path'],
])

/** How a message tells the agent of a file that came with it. */
const SAVED = /saved as (a2a-inbox[\\/][^\]\s]+)\]/gu

export class FileUse {
  /** The latest files that the agent wrote or was sent, relative to its directory. */
  written: readonly string[] = []
  /** The agent has read or written files, or called a tool that may have. */
  hasLooked = false
  /** The agent has called a tool, such as a shell, that may have made or removed any file. */
  hasActedUnseen = false
  readonly #cwd: string
  /** The open calls of file tools, each with the file that it writes. One that fails has done nothing. */
  readonly #calls = new Map<string, string | undefined>()

  constructor(cwd: string, events: readonly SessionEvent[]) {
    this.#cwd = cwd
    for (const event of events) this.record(event)
  }

  /** Takes in an event, and returns whether the directory may have changed with it. */
  record({ type, data }: SessionEvent): boolean {
    if (type === 'user/message' && data.source.kind === 'user') {
      const paths = Array.from(textIn(data.content).matchAll(SAVED), ([, path]) => path)
      for (const path of paths.slice(-SAMPLE_SIZE)) this.#used(path)
      return paths.length > 0
    }
    if (type === 'tool/call' && !NO_FILES.has(data.name)) {
      const isFileTool = READERS.has(data.name) || WRITERS.has(data.name)
      if (isFileTool) this.#calls.set(data.callId, writtenBy(data.name, data.arguments))
      else this.hasLooked = this.hasActedUnseen = true
      return !isFileTool
    }
    if (type !== 'tool/result') return false
    const { callId, isError } = toolResultOf(data)
    if (this.#calls.has(callId) && !isError) this.#used(this.#calls.get(callId))
    this.#calls.delete(callId)
    return this.hasLooked
  }

  #used(written: string | undefined): void {
    this.hasLooked = true
    const location = resolve(this.#cwd, written ?? '.')
    if (location === this.#cwd || !contains(this.#cwd, location)) return
    const path = relative(this.#cwd, location)
    this.written = [...this.written.filter((other) => other !== path), path].slice(-SAMPLE_SIZE)
  }
}

function writtenBy(tool: string, json: string): string | undefined {
  const argument = WRITERS.get(tool)
  try {
    const path: unknown = argument && Reflect.get(Object(JSON.parse(json)), argument)
    return typeof path === 'string' ? path : undefined
  } catch {
    // A call whose arguments are not JSON fails.
    return undefined
  }
}

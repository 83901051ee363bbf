/** dsh's tools edit a file whole, on the thread that also serves every caller. The checks here keep that work short. */
import type { Context } from '@deepseek-ai/cordis'
import type { FsEditRequest } from '@deepseek-ai/dsh-fs'
import type { ToolDefinition, ToolExecution } from '@deepseek-ai/dsh-tools'
import { diffLines } from 'diff'
import { argumentOf } from '../files/tool-arguments.ts'

export const MAX_EDITED_BYTES = 10 * 1024 * 1024

/** `str_replace_editor` makes a string of each line, and lists each place at which it finds its text. */
const MAX_EDITOR_PIECES = 200_000
/** V8 searches for this many of a text's last characters in linear time. At each hit, it then compares all the rest. */
const FAST_SEARCH_LENGTH = 250
const MAX_COMPARED_CHARACTERS = 20_000_000
export const MAX_DIFFED_LENGTH = 256 * 1024
const DIFF_LIMITS = { maxEditLength: 500, timeout: 10 }

/**
 * For the UI alone, dsh compares a changed file with what it was, which takes quadratic time. Where that would
 * be long, it is given nothing to compare, and the UI shows the call's arguments instead.
 */
export function withShortDiff(tool: ToolDefinition): ToolDefinition {
  return {
    ...tool,
    async execute(args, exec) {
      const value = (await tool.execute(args, exec)) as { before: string | null; after: string }
      const { before, after } = value
      // The UI does not show a call from `run_code`, and the program may need the whole value.
      if (before === null || exec.parent !== undefined) return value
      const isShort =
        before.length + after.length <= MAX_DIFFED_LENGTH && diffLines(before, after, DIFF_LIMITS)
      return isShort ? value : { ...value, before: '', after: '' }
    },
  }
}

/** Refuses a call of `edit` or `str_replace_editor` that would take much time or memory. */
export async function checkEditCall(ctx: Context, exec: ToolExecution): Promise<void> {
  const argument = (name: string) => {
    const value = argumentOf(exec, name)
    return typeof value === 'string' ? value : ''
  }
  const text = await textToEdit(ctx, argument(exec.name === 'edit' ? 'file_path' : 'path'), exec)
  if (exec.name === 'edit') {
    checkEdit(withLineFeeds(text), {
      oldString: withLineFeeds(argument('old_string')),
      newString: argument('new_string'),
      replaceAll: argumentOf(exec, 'replace_all') === true,
    })
    return
  }
  checkSearch(text, argument('old_str'))
  if (Math.max(countOf(text, '\n'), countOf(text, argument('old_str'))) > MAX_EDITOR_PIECES) {
    throw new Error(`this tool takes no file with more than ${MAX_EDITOR_PIECES} lines or matches`)
  }
}

/** How often the old text occurs. Throws if finding that out, or replacing it, would cost too much. */
export function checkEdit(text: string, { oldString, newString, replaceAll }: FsEditRequest): number {
  checkSearch(text, oldString)
  const count = countOf(text, oldString)
  const growth = (replaceAll ? count : 1) * (Buffer.byteLength(newString) - Buffer.byteLength(oldString))
  if (Buffer.byteLength(text) + growth > MAX_EDITED_BYTES) {
    throw new Error(`this edit would make the file larger than ${MAX_EDITED_BYTES} bytes`)
  }
  return count
}

export function withLineFeeds(text: string): string {
  return text.replaceAll('\r\n', '\n')
}

/** The file's text. It is empty if the file cannot be read, and the tool itself then says why. */
async function textToEdit(ctx: Context, path: string, { agent, signal }: ToolExecution): Promise<string> {
  const fs = ctx.get('fs')
  const target = await fs?.resolve(path, { cwd: agent?.session.header.cwd }).catch(() => undefined)
  if (!fs || !target) return ''
  const file = await fs.stat(target).catch(() => undefined)
  if ((file?.size ?? 0) > MAX_EDITED_BYTES) {
    throw new Error(`this tool takes no file that is larger than ${MAX_EDITED_BYTES} bytes`)
  }
  return fs.readText(target, signal).catch(() => '')
}

function checkSearch(text: string, wanted: string): void {
  if (wanted.length <= FAST_SEARCH_LENGTH) return
  const end = wanted.slice(-FAST_SEARCH_LENGTH)
  let compared = 0
  for (let at = text.indexOf(end); at >= 0; at = text.indexOf(end, at + 1)) {
    compared += wanted.length
    if (compared > MAX_COMPARED_CHARACTERS) {
      throw new Error('the text to replace is long and its end repeats all over the file; give a shorter one')
    }
  }
}

function countOf(text: string, wanted: string): number {
  if (wanted === '') return 0
  let count = 0
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) count++
  return count
}

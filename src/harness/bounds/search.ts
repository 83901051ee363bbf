/**
 * `grep` and `glob`, reading ripgrep's output as it comes. dsh's own gather up to 20 MB of it and then go over every
 * result several times, all without letting the node do anything else.
 */
import type { Readable } from 'node:stream'
import {
  buildGlobCommand,
  buildGrepCommand,
  GLOB_MAX_RESULTS,
  GREP_MAX_LINE_BYTES,
  GREP_MAX_MATCHES,
  parseGlobArgs,
  parseGrepArgs,
  resolveRgPath,
  toWorkdirRelative,
  type GrepMatch,
} from '@deepseek-ai/dsh-tool-fs-search'
import { ToolArgsError, validateJsonSchemaValue } from '@deepseek-ai/dsh-tools'
import type { JsonSchemaNode, ToolDefinition, ToolExecution } from '@deepseek-ai/dsh-tools'
import type { Spill, SpillFile } from '../../workspaces/spill.ts'
import { hintFor } from './spills.ts'

/** Where a search runs, and where it keeps what it does not show. */
export interface SearchPlace {
  readonly cwd: string
  readonly spill: () => Spill
  spawn(argv: readonly string[], signal: AbortSignal): Promise<SearchProcess>
}

export interface SearchProcess {
  readonly stdout: Readable
  readonly stderr: Readable
  readonly done: Promise<{ readonly exitCode: number | null }>
}

interface Search<Result> {
  readonly maxShown: number
  readonly flags: readonly string[]
  parse(line: string): Result | undefined
  format(result: Result): string
  /** The tool's value, in dsh's own shape. */
  value(shown: Result[]): unknown
}

type SearchArguments = Parameters<typeof parseGrepArgs>[0]

const MAX_ERROR_LENGTH = 4000
/** ripgrep's flags for plain output. In its JSON output, a match would hold all of its line, however long. */
const PLAIN_MATCHES = [
  '--null',
  '--line-number',
  '--with-filename',
  '--no-heading',
  `--max-columns=${GREP_MAX_LINE_BYTES}`,
  '--max-columns-preview',
]
/** `<path>\0<number>:<text>`, or ripgrep's notice that a binary file matches. */
const MATCH = /^(.*?)(?:\0(\d+):|(?:\0|: )(?=binary file matches))(.*?)\r?$/su

const notes = new WeakMap<object, string>()

/** The note for the model that a search has returned only its first results, if it has. */
export function noteOn(exec: ToolExecution): string | undefined {
  return notes.get(exec)
}

export function streamedSearch(tool: ToolDefinition, place: SearchPlace): ToolDefinition {
  return {
    ...tool,
    async execute(args, exec) {
      const violations = validateJsonSchemaValue(tool.parameters as JsonSchemaNode, args, '')
      if (violations.length > 0) throw new ToolArgsError(violations)
      const given = args as SearchArguments
      return tool.name === 'grep'
        ? run(grep(given, place.cwd), place, exec)
        : run(glob(given, place.cwd), place, exec)
    },
  }
}

function grep(args: SearchArguments, cwd: string): Search<GrepMatch> {
  return {
    maxShown: GREP_MAX_MATCHES,
    flags: [...PLAIN_MATCHES, ...buildGrepCommand(parseGrepArgs(args)).filter((flag) => flag !== '--json')],
    parse(record) {
      const [, path, lineNumber = 0, line = ''] = MATCH.exec(record) ?? []
      return path ? { path: toWorkdirRelative(path, cwd), lineNumber: Number(lineNumber), line } : undefined
    },
    format: ({ path, lineNumber, line }) => `${path}:${lineNumber}: ${line}`,
    value: (matches) => ({ matches }),
  }
}

function glob(args: SearchArguments, cwd: string): Search<string> {
  return {
    maxShown: GLOB_MAX_RESULTS,
    flags: buildGlobCommand(parseGlobArgs(args)),
    parse: (path) => toWorkdirRelative(path, cwd),
    format: (path) => path,
    value: (paths) => ({ root: toWorkdirRelative(args.path ?? '.', cwd), paths }),
  }
}

async function run<Result>(search: Search<Result>, place: SearchPlace, exec: ToolExecution) {
  await using opened = new AsyncDisposableStack()
  const stop = opened.adopt(new AbortController(), (controller) => controller.abort())
  const argv = [await resolveRgPath(), '--no-config', ...search.flags]
  const { stdout, stderr, done } = await place.spawn(argv, AbortSignal.any([exec.signal, stop.signal]))
  // If the search is given up, nothing awaits `done`, and its rejection must not go unhandled.
  done.catch(() => {})
  let errors = ''
  stderr.on('data', (chunk) => (errors = `${errors}${String(chunk)}`.slice(0, MAX_ERROR_LENGTH)))

  const shown: Result[] = []
  let count = 0
  let file: SpillFile | undefined
  const listed = (results: Result[]) => results.map((result) => `${search.format(result)}\n`).join('')
  for await (const lines of linesOf(stdout)) {
    const results = lines.flatMap((line) => search.parse(line) ?? [])
    count += results.length
    shown.push(...results.splice(0, search.maxShown - shown.length))
    if (results.length === 0) continue
    if (!file) {
      file = opened.use(await place.spill().create(`${exec.name}.txt`))
      await file.append(listed(shown))
    }
    await file.append(listed(results))
    if (file.isFull) break
  }

  if (!file?.isFull) {
    // ripgrep exits with 1 when it has found nothing.
    const { exitCode } = await done
    if (exitCode !== 0 && exitCode !== 1) throw new Error(`${exec.name} failed: ${errors.trim()}`)
  }
  if (file) {
    const total = file.isFull ? `over ${count}` : count
    const note = `These are the first ${shown.length} of ${total}. Full result stored at: ${file.path}.`
    notes.set(exec, `\n\n(${note} ${hintFor(file)})`)
  }
  return search.value(shown)
}

/** The whole lines of each chunk. */
async function* linesOf(stream: Readable): AsyncGenerator<string[]> {
  let rest = ''
  for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
    const lines = (rest + chunk).split('\n')
    rest = lines.pop()!
    yield lines
  }
}

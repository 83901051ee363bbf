/** The tool with which an agent hands its caller a result beside the answer. */
import { basename, extname } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { unescape } from 'node:querystring'
import { defineTool, type ToolDefinition } from '@deepseek-ai/dsh-tools'
import { lookup } from 'mime-types'
import { nanoid } from 'nanoid'
import type { Artifact, Json, Part } from '../../../machines/vocabulary.ts'
import { openInside } from '../../workspaces/inside.ts'
import { resolveInside, safeName } from '../../workspaces/paths.ts'
import { taskOf, type RunningTask } from '../current-task.ts'

export const PUBLISH_TOOL = 'publish_artifact'

/** One event can hold a task with all its artifacts, and the A2A SDK's client refuses events over 4 MiB. */
const MAX_TASK_BYTES = 3 * 1024 * 1024
const TOO_LARGE = "a task's artifacts may hold about 2 MiB in all; publish less, or a URL"

const parameters = {
  name: { type: 'string', required: true, description: 'A short name for the result.' },
  description: { type: 'string', description: 'What the result is.' },
  path: { type: 'string', description: 'A file in the working directory, of at most 2 MiB.' },
  url: { type: 'string', description: 'An http or https address at which the caller can get the result.' },
  data: { type: 'json', description: 'A JSON value.' },
  media_type: {
    type: 'string',
    description: "The file's or address's media type, if its name does not tell.",
  },
} as const

interface Source {
  readonly path?: string
  readonly url?: string
  readonly data?: Json
  readonly media_type?: string
}

/** The bytes that each task at work has published, in this run and those before. */
const published = new WeakMap<RunningTask, number>()

export function publishTool(cwd: string): ToolDefinition {
  return defineTool({
    name: PUBLISH_TOOL,
    description:
      'Hand a result to the program that gave you this task, which cannot see your files. ' +
      'Give exactly one of path, url and data.',
    parameters,
    output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
    async execute({ name, description, ...source }, exec) {
      const task = taskOf(exec.agent)
      if (!task) throw new Error('this turn belongs to no task, so there is nobody to publish to')
      const artifact = { artifactId: nanoid(), name, description, parts: [await partFrom(cwd, source)] }
      const bytes = (published.get(task) ?? sizeOf(task.prompt.artifacts)) + sizeOf([artifact])
      if (bytes > MAX_TASK_BYTES) throw new Error(TOO_LARGE)
      published.set(task, bytes)
      await task.listener.publish(artifact)
      return `Published ${JSON.stringify(name)}.`
    },
  })
}

function sizeOf(artifacts: readonly Artifact[] = []): number {
  return Buffer.byteLength(JSON.stringify(artifacts))
}

async function partFrom(cwd: string, { path, url, data, media_type: mediaType }: Source): Promise<Part> {
  // Models tend to fill the parameters that they do not need with null or an empty string.
  const given = [path, url, data].filter((value) => (value ?? '') !== '')
  if (given.length !== 1) throw new Error('give exactly one of path, url and data')
  if (path) return filePart(cwd, path, mediaType)
  return url ? urlPart(url, mediaType) : { data: data ?? null, mediaType: 'application/json' }
}

/** The caller may save it under its `filename`, so that names no other directory. */
function urlPart(url: string, mediaType: string | undefined): Part {
  const address = URL.parse(url)
  if (!address || !/^https?:$/u.test(address.protocol))
    throw new Error('url must be an http or https address')
  if (address.username || address.password) throw new Error('url must not hold a user name or password')
  const { href, pathname } = address
  const filename = extname(pathname) ? safeName(unescape(basename(pathname))) : undefined
  return { url: href, filename, mediaType: mediaType || lookup(pathname) || undefined }
}

export async function filePart(cwd: string, path: string, mediaType: string | undefined): Promise<Part> {
  if (!resolveInside(cwd, path)) throw new Error('only files inside the working directory can be published')
  await using file = await openInside(cwd, path)
  const bytes = await buffer(file.createReadStream({ end: MAX_TASK_BYTES }))
  if (bytes.length > MAX_TASK_BYTES) throw new Error(TOO_LARGE)
  return {
    raw: bytes.toString('base64'),
    filename: basename(path),
    mediaType: mediaType || lookup(path) || 'application/octet-stream',
  }
}

/** The tool with which an agent hands its caller a result beside the answer. */
import { basename, extname } from 'node:path'
import { unescape } from 'node:querystring'
import { defineTool, type ToolDefinition } from '@deepseek-ai/dsh-tools'
import { lookup } from 'mime-types'
import { nanoid } from 'nanoid'
import type { Part } from '../../../machines/vocabulary.ts'
import { resolveInside, safeName } from '../../workspaces/paths.ts'
import { taskOf } from '../current-task.ts'
import { MAX_FILE_GIB, publishFile, publishPart } from '../files/artifacts.ts'
import { quotaOf } from '../files/quota.ts'

export const PUBLISH_TOOL = 'publish_artifact'

const parameters = {
  name: { type: 'string', required: true, description: 'A short name for the result.' },
  description: { type: 'string', description: 'What the result is.' },
  path: { type: 'string', description: `A file in the working directory, of at most ${MAX_FILE_GIB} GiB.` },
  url: { type: 'string', description: 'An http or https address at which the caller can get the result.' },
  data: { type: 'json', description: 'A JSON value.' },
  media_type: {
    type: 'string',
    description: "The file's or address's media type, if its name does not tell.",
  },
} as const

export function publishTool(cwd: string): ToolDefinition {
  return defineTool({
    name: PUBLISH_TOOL,
    description:
      'Hand a result to the program that gave you this task, which cannot see your files. ' +
      'Give exactly one of path, url and data.',
    parameters,
    output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
    async execute({ name, description, path, url, data, media_type: mediaType }, { agent, signal }) {
      const task = taskOf(agent)
      if (!task) throw new Error('this turn belongs to no task, so there is nobody to publish to')
      // Models tend to fill the parameters that they do not need with null or an empty string.
      const given = [path, url, data].filter((value) => (value ?? '') !== '')
      if (given.length !== 1) throw new Error('give exactly one of path, url and data')
      if (path && !resolveInside(cwd, path))
        throw new Error('only files inside the working directory can be published')
      const heading = { artifactId: nanoid(), name, description }
      const quota = agent && quotaOf(agent)
      if (path) await publishFile(task, heading, { root: cwd, path, mediaType, quota, signal })
      else if (url) await publishPart(task, heading, urlPart(url, mediaType))
      else await publishPart(task, heading, { data: data ?? null, mediaType: 'application/json' })
      return `Published ${JSON.stringify(name)}.`
    },
  })
}

/** A caller may save the download under the part's `filename`, so that name is made safe. */
function urlPart(url: string, mediaType: string | undefined): Part {
  const address = URL.parse(url)
  if (!address || !/^https?:$/u.test(address.protocol))
    throw new Error('url must be an http or https address')
  if (address.username || address.password) throw new Error('url must not hold a user name or password')
  const { href, pathname } = address
  const filename = extname(pathname) ? safeName(unescape(basename(pathname))) : undefined
  return { url: href, filename, mediaType: mediaType || lookup(pathname) || undefined }
}

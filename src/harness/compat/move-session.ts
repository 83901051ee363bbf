/** dsh runs a session in the directory that its stored header names, and has no way to name another. */
import { glob, mkdir, open, rename, rm, rmdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { constants, zstdCompress } from 'node:zlib'
import type { Context } from '@deepseek-ai/cordis'
import type { SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import type { SessionPersistence } from '@deepseek-ai/dsh-session-persistence'
import { workspaceUnavailable } from '../../../machines/failures.ts'
import { AgentError } from '../../runtime/ports/agents.ts'
import { FileUse } from '../files/file-use.ts'
import type SharedSessions from '../shared-sessions/plugin.ts'
import type { StoredSession } from './storage.ts'

const DRAFT = '.moving'

const OPEN_IN_UI = workspaceUnavailable(
  "this conversation's directory has moved, and dsh's UI has opened its session in the old one",
  'It works again once the node is restarted',
)

/** Gives a stored session, and its subagents' sessions, another directory. */
export async function moveSession(ctx: Context, { meta: header, events }: StoredSession, cwd: string) {
  if (ctx.agents.get(header.id)) throw new AgentError(OPEN_IN_UI)
  const storage = ctx.get('sessionPersistence')!
  if ('move' in storage) return (storage as SharedSessions).move(header, cwd)
  const sidebar = ctx.get('a2aNodeSidebar')
  // dsh lists a session's subagents only while it lists the session.
  sidebar?.index?.note(header)
  const mayHaveChildren = new FileUse(cwd, events).hasActedUnseen
  const children = mayHaveChildren ? descendantsOf(header, await storage.list()) : []
  // The parent is moved last, so that after a crash its old directory still shows that the move is unfinished.
  for (const each of [...children, header].filter((session) => session.cwd === header.cwd)) {
    await moveLog(storage, each, cwd)
    sidebar?.index?.note({ ...each, cwd })
  }
}

/** Ends a move that a crash cut short after the old log had gone. Resolves to whether there was one. */
export async function finishMove(ctx: Context, id: SessionId): Promise<boolean> {
  const anyPlace = ctx.get('sessionPersistence')?.locate({ id } as SessionHeader)?.path
  if (anyPlace === undefined) return false
  // A log is <root>/<directory>/<session>/<file>.
  const root = join(anyPlace, '../../..')
  for await (const draft of glob(`*/${basename(dirname(anyPlace))}/*${DRAFT}`, { cwd: root })) {
    await rename(join(root, draft), join(root, draft.slice(0, -DRAFT.length)))
    return true
  }
  return false
}

function descendantsOf(parent: SessionHeader, all: readonly SessionHeader[]): SessionHeader[] {
  const children = all.filter(
    ({ origin, parentSession }) => origin === 'subagent' && parentSession === parent.id,
  )
  return children.flatMap((child) => [...descendantsOf(child, all), child])
}

/** A log's place follows from its header. dsh does not start while there are two, so the old one goes first. */
async function moveLog(storage: SessionPersistence, header: SessionHeader, cwd: string): Promise<void> {
  const [from, to] = [header, { ...header, cwd }].map((each) => storage.locate(each)?.path)
  const content = (await storage.readRaw(header.id))?.content
  if (from === undefined || to === undefined || content === undefined)
    throw new Error("this host's session storage cannot move a session to another directory")
  const headerEnd = content.indexOf('\n') + 1
  const firstLine = `${JSON.stringify({ ...JSON.parse(content.slice(0, headerEnd)), cwd })}\n`
  const pieces = [firstLine, content.slice(headerEnd)]

  await mkdir(dirname(to), { recursive: true, mode: 0o700 })
  await using draft = await open(to + DRAFT, 'w', 0o600)
  for (const piece of pieces) await draft.appendFile(to.endsWith('.zstd') ? await frameOf(piece) : piece)
  await draft.sync()
  await rm(from)
  await rename(to + DRAFT, to)
  // They stay if they hold anything else.
  await rmdir(dirname(from))
    .then(() => rmdir(dirname(dirname(from))))
    .catch(() => {})
}

/** dsh wants the header in a frame of its own. */
function frameOf(text: string): Promise<Buffer> {
  return promisify(zstdCompress)(text, { params: { [constants.ZSTD_c_checksumFlag]: 1 } })
}

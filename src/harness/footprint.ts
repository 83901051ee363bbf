/** Finds and removes what a conversation has left in files. It needs no dsh, so it serves a stopped node too. */
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { isUnknown, type Binding } from '../../machines/vocabulary.ts'
import type { SessionLink, SessionSearch } from '../journal/postgres/session-search.ts'
import type { Eraser, Footprint } from '../runtime/ports/agents.ts'
import { Layout } from '../workspaces/layout.ts'
import { INBOX, sessionTag, uploadPrefix } from '../workspaces/names.ts'
import { removeDirectory, removeEntries } from '../workspaces/remove.ts'
import { SPILL_DIRECTORY } from '../workspaces/spill.ts'
import { IMAGE_REFERENCE, removeCacheDrafts, removeImages } from './compat/erase-files.ts'
import { SessionLogs } from './compat/erase-logs.ts'

const IMAGE = new RegExp(`(?<=${IMAGE_REFERENCE})[\\da-f]{64}`, 'g')
/** Before uploads were named after their session, only the note in its prompt tied the two together. */
const UNTAGGED_UPLOAD = /(?<=saved as a2a-inbox\/)message-[\da-f]{12}(?=\/)/g
/** dsh itself keeps a long output of a full caller's command in the temporary directory. */
const TEMPORARY_SPILL = /(?<=\/)dsh-(?:subprocess-\w{6}|spill-\w{6}\/[\w-]+)\/\w[\w.-]*\w/g

/** What a dsh, running or stopped, holds of its sessions beside their logs. */
export interface SessionHolder {
  /** Resolves once nothing more will be written to these sessions, or rejects. */
  release(sessionIds: readonly string[]): Promise<void>
  /** Whether a session in memory has this text, which its log may not have yet. */
  mentions(text: string): boolean
  /** Drops their titles, and whatever else is cached of them. */
  uncache(sessionIds: readonly string[]): Promise<void>
}

export interface EraserOptions {
  readonly dshHome: string
  readonly dataDirectory: string
  readonly sharedSessions: () => SessionSearch | undefined
}

export function createEraser(options: EraserOptions, holder: SessionHolder): Eraser {
  const logs = new SessionLogs(options.dshHome)
  return {
    removeDirectoryOf: (caller) => removeDirectory(new Layout(options.dshHome).callerDirectory(caller)),
    async findFootprint(all) {
      const bindings = all.filter((binding) => !isUnknown(binding))
      // A replica's home still has the files of the sessions that were moved from it into the database.
      const stores = [await logs.search(), options.sharedSessions()].filter((store) => store !== undefined)
      return findFootprint(bindings, stores)
    },
    async removeFootprint(footprint) {
      const { sessionIds, images } = footprint
      await removeFromDirectories(footprint, options)
      await holder.release(sessionIds)
      await removeImages(
        options.dshHome,
        images.filter((hash) => !holder.mentions(IMAGE_REFERENCE + hash)),
      )
      await holder.uncache(sessionIds)
      await removeCacheDrafts(options.dshHome, sessionIds)
      await logs.remove(sessionIds)
      // A list in dsh's UI caches the title of each log that it meets.
      await holder.uncache(sessionIds)
    },
  }
}

async function findFootprint(bindings: Binding[], stores: readonly SessionSearch[]): Promise<Footprint> {
  const links = (await Promise.all(stores.map((store) => store.links()))).flat()
  const family = withDescendants(
    bindings.map(({ sessionId }) => sessionId),
    links,
  )
  const [images, uploads, spills] = [new Set<string>(), new Set<string>(), new Set<string>()]
  for (const store of stores) {
    for (const id of family) {
      const text = await store.textOf(id)
      for (const [match] of text.matchAll(IMAGE)) images.add(match)
      for (const [match] of text.matchAll(UNTAGGED_UPLOAD)) uploads.add(match)
      for (const [match] of text.matchAll(TEMPORARY_SPILL)) spills.add(match)
    }
  }
  // dsh stores an image once, under its hash, however many sessions were sent it.
  const others = links.map(({ id }) => id).filter((id) => !family.has(id))
  for (const store of stores) {
    for (const image of images) if (await store.mention(others, IMAGE_REFERENCE + image)) images.delete(image)
  }
  const places = [...bindings, ...links.filter(({ id }) => family.has(id))]
  return {
    bindings,
    sessionIds: [...family].toReversed(),
    directories: [...new Set(places.flatMap(({ cwd }) => cwd ?? []))],
    images: [...images],
    uploads: [...uploads],
    spills: [...spills],
  }
}

/** Subagents' sessions, and the copies that a person has forked in dsh's UI. Parents come first. */
function withDescendants(ids: readonly string[], links: readonly SessionLink[]): Set<string> {
  const children = Map.groupBy(links, ({ parentSession }) => parentSession)
  const family = new Set(ids)
  for (const id of family) for (const child of children.get(id) ?? []) family.add(child.id)
  return family
}

async function removeFromDirectories(footprint: Footprint, { dshHome, dataDirectory }: EraserOptions) {
  const { bindings, sessionIds, directories, uploads, spills } = footprint
  const layout = new Layout(dshHome)
  // A workspace that a caller named is somebody's project, wherever it lies.
  const givenOut = bindings.filter(({ workspaceHint }) => workspaceHint === undefined)
  for (const own of givenOut.flatMap(({ cwd }) => layout.ownDirectoryOf(cwd) ?? [])) {
    await removeDirectory(own)
    await removeDirectory(`${own}.draft`)
  }

  const isUpload = (name: string) =>
    uploads.includes(name) || sessionIds.some((id) => name.startsWith(uploadPrefix(id)))
  const isSpill = (name: string) => sessionIds.some((id) => name.startsWith(sessionTag(id)))
  for (const directory of directories.map((cwd) => layout.relocate(cwd) ?? cwd)) {
    await removeEntries(directory, INBOX, isUpload)
    await removeEntries(directory, SPILL_DIRECTORY, isSpill)
  }
  await removeEntries(dataDirectory, SPILL_DIRECTORY, isSpill)
  for (const spill of spills) await rm(join(tmpdir(), spill), { force: true })
}

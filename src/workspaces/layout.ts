/**
 * The directories that the node makes for callers, all under one root beside dsh's home:
 *
 *   <caller>/                                     shared by the conversations of one caller in one tenant
 *   <caller>.conversations/<id>/                  one conversation's own
 *   <caller>.conversations/<id>/<repository>/     one conversation's checkout
 *   default/                                      the default workspace, where no other will do
 *   hub.callers/…                                 the same for the hub's callers
 *
 * None lies inside another agent's directory, where a shell could replace it by a link.
 */
import { hash, randomBytes } from 'node:crypto'
import { join, resolve } from 'node:path'
import { ownerOf, type Caller } from '../../machines/vocabulary.ts'
import { contains, realLocation, safeName } from './paths.ts'

const CONVERSATIONS = '.conversations'
const HUB = 'hub.callers'
/** Matches the part of a path below the root, if this layout made the path, on this node or on any other. */
const LAYOUT_PATH =
  /(?<=[\\/])(?:hub\.callers[\\/])?[^\\/]*-[\da-f]{32}(?:\.conversations(?:[\\/][^\\/]+){1,2})?$|(?<=-workspaces[\\/])default$/u

/** Matches the start of that part, up to a single conversation's directory. */
const CONVERSATION_PATH = /^.*?-[\da-f]{32}\.conversations[\\/][\da-f]{24}(?=[\\/]|$)/u

export class Layout {
  readonly #root: string

  constructor(dshHome: string) {
    this.#root = `${resolve(dshHome)}-workspaces`
  }

  /** Looked up at each use, so that storage which is linked in later needs no restart. */
  get root(): string {
    return realLocation(this.#root)
  }

  callerDirectory(caller: Caller): string {
    const name = `${safeName(caller.id).slice(0, 24)}-${hash('sha256', ownerOf(caller)).slice(0, 32)}`
    return join(this.root, caller.door === 'hub' ? HUB : '', name)
  }

  /** Returns a new, random path each time. */
  conversationDirectory(caller: Caller, repositoryName = ''): string {
    return join(this.callerDirectory(caller) + CONVERSATIONS, randomBytes(12).toString('hex'), repositoryName)
  }

  /** `directory` must be a real location. */
  belongsTo(caller: Caller, directory: string): boolean {
    // The hub door has already decided who may address a conversation, and the coordinator may address any.
    if (caller.door === 'hub') return contains(join(this.root, HUB), directory)
    const own = this.callerDirectory(caller)
    return (
      directory === own || (directory !== own + CONVERSATIONS && contains(own + CONVERSATIONS, directory))
    )
  }

  /** The private directory, on this node, of the conversation that runs in `cwd`. `undefined` if `cwd` is shared. */
  ownDirectoryOf(cwd: string): string | undefined {
    const end = CONVERSATION_PATH.exec(LAYOUT_PATH.exec(cwd)?.[0] ?? '')?.[0]
    return end && join(this.root, end)
  }

  /** Translates a directory that any node's layout made, such as another replica's, to its path on this node. */
  relocate(directory: string): string | undefined {
    const end = LAYOUT_PATH.exec(directory)?.[0]
    return end && join(this.root, end)
  }
}

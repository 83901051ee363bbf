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
/** The end of a path that some node's layout gave out. */
const GIVEN_OUT =
  /(?<=[\\/])(?:hub\.callers[\\/])?[^\\/]*-[\da-f]{32}(?:\.conversations(?:[\\/][^\\/]+){1,2})?$|(?<=-workspaces[\\/])default$/u

/** The start of such an end, as far as it is one conversation's. */
const OWN = /^.*?-[\da-f]{32}\.conversations[\\/][\da-f]{24}(?=[\\/]|$)/u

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

  /** A new one at each call. */
  conversationDirectory(caller: Caller, repositoryName = ''): string {
    return join(this.callerDirectory(caller) + CONVERSATIONS, randomBytes(12).toString('hex'), repositoryName)
  }

  /** `directory` must be a real location. */
  belongsTo(caller: Caller, directory: string): boolean {
    // The hub's door decides who may address a conversation, and lets the coordinator address any node's.
    if (caller.door === 'hub') return contains(join(this.root, HUB), directory)
    const own = this.callerDirectory(caller)
    return (
      directory === own || (directory !== own + CONVERSATIONS && contains(own + CONVERSATIONS, directory))
    )
  }

  /** The directory that a conversation which runs in `cwd` has to itself on this node, if it has one. */
  ownDirectoryOf(cwd: string): string | undefined {
    const end = OWN.exec(GIVEN_OUT.exec(cwd)?.[0] ?? '')?.[0]
    return end && join(this.root, end)
  }

  /** Where this node keeps a directory that it, another replica or a node in another home gave out. */
  relocate(directory: string): string | undefined {
    const end = GIVEN_OUT.exec(directory)?.[0]
    return end && join(this.root, end)
  }
}

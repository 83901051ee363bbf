/** The card's extensions for choosing where a conversation runs. They work without a client activating them. */
import type { Access } from '../../../../machines/vocabulary.ts'

export interface Extension {
  readonly uri: string
  readonly description: string
  readonly params?: object
}

/** What one caller may use, as its extended card shows it. */
export interface Offer {
  readonly access: Access
  readonly repositories: readonly string[]
}

const WORKSPACE: Extension = {
  uri: 'urn:dsh-a2a-node:extension:workspace:v1',
  description:
    "A caller with full access may choose a new conversation's directory with the message's metadata.workspace: " +
    "a workspace's id, title or absolute path.",
}

const REPOSITORY: Extension = {
  uri: 'urn:dsh-a2a-node:extension:repository:v1',
  description:
    "With the message's metadata.repository, {name, ref}, a new conversation gets a checkout of its own. " +
    'A task that changes files there ends with the artifact changes.patch. The extended card lists the names.',
}

export function workspaceExtensions(hasRepositories: boolean): Extension[] {
  return hasRepositories ? [WORKSPACE, REPOSITORY] : [WORKSPACE]
}

/** Anyone may read the public card, so only an extended one names repositories. */
export function narrowedTo({ repositories: names }: Offer, extensions: readonly Extension[]): Extension[] {
  return extensions.flatMap((extension) => {
    if (extension !== REPOSITORY) return extension
    return names.length > 0 ? { ...extension, params: { names } } : []
  })
}

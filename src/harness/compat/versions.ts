/** Which dsh the plugin is in, and which ones it runs on. Nothing here imports dsh. */
import { findPackage, manifest, readManifest } from '../../common/package.ts'

/** All of dsh's packages share one version, so this one stands for them. */
export const VERSIONED_PACKAGE = '@deepseek-ai/dsh-session'

/** Exact versions, as in the peer range by which a newer dsh decides whether to install the plugin. */
export const SUPPORTED_VERSIONS = manifest.peerDependencies[VERSIONED_PACKAGE]!.split(' || ')

const hostPackage = findPackage(VERSIONED_PACKAGE)

/** The running dsh's version. Outside dsh, as in the CLI, this need not be the version of any host. */
export const dshVersion = hostPackage ? readManifest(hostPackage).version : 'of unknown version'

export function whyUnsupported(version: string): string | undefined {
  if (SUPPORTED_VERSIONS.includes(version)) return undefined
  return `dsh ${version} is not supported, only ${SUPPORTED_VERSIONS.join(' and ')}`
}

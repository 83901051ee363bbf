import type { Access } from '../../machines/vocabulary.ts'
import type { Overrides } from '../common/agents.ts'
import type { Log } from '../common/log.ts'
import type { SessionSearch } from '../journal/postgres/session-search.ts'
import type { WorkspaceFileStore } from '../journal/workspace-files.ts'
import type { QuotaSettings } from '../workspaces/quota.ts'
import type { RepositorySettings } from '../workspaces/repositories/mirrors.ts'
import type { SandboxSettings } from '../workspaces/sandbox/settings.ts'

export interface HostOptions {
  readonly agent: AgentSettings
  readonly agents: readonly (Overrides<AgentSettings> & { readonly id: string })[]
  readonly sandbox: SandboxSettings
  /** Where a workspace that a caller names may lie. Empty: in the default workspace and in those already registered. */
  readonly workspaceRoots: readonly string[]
  readonly auth: {
    readonly clients: readonly {
      readonly id: string
      readonly access: Access
      readonly repositories: readonly string[] | null
    }[]
    readonly jwt: {
      readonly grants: readonly { readonly access: Access }[]
      readonly repositories: readonly string[] | null
    } | null
  }
  readonly hub: {
    readonly nodeId: string | null
    readonly access: Access
    readonly repositories: readonly string[] | null
  }
  readonly repositories: readonly RepositorySettings[]
  readonly limits: QuotaSettings
  readonly dshHome: string
  readonly dataDirectory: string
  readonly log: Log
  /** The journal's samples of workspaces. Throws a `Refusal` while the journal is not open. */
  readonly workspaceFiles: () => WorkspaceFileStore
  /** The sessions that replicas keep in the journal, which a single node does not. Throws as `workspaceFiles` does. */
  readonly sharedSessions: () => SessionSearch | undefined
}

export interface AgentSettings {
  /** `null`: the process's directory. */
  readonly cwd: string | null
  readonly workspacePer: 'caller' | 'conversation'
  readonly workspaceTitle: string | null
  /** `null`: the deployment's default. */
  readonly preset: string | null
  readonly provider: string | null
  readonly model: string | null
  readonly reasoningEffort: string | null
  readonly instructions: string | null
  readonly sandboxMode: 'read-only' | 'workspace-write' | 'danger-full-access'
  readonly approvalPolicy: 'ask' | 'never'
  readonly resume: 'safe' | 'always'
}

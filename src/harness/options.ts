import type { Log } from '../common/log.ts'

export interface HostOptions {
  readonly agent: AgentSettings
  /** Where a hub caller's workspace may lie. Empty: in the default workspace and in those already registered. */
  readonly workspaceRoots: readonly string[]
  readonly dshHome: string
  readonly dataDirectory: string
  readonly log: Log
}

export interface AgentSettings {
  /** `null`: the process's directory. */
  readonly cwd: string | null
  readonly workspaceTitle: string | null
  /** `null`: the deployment's default. */
  readonly preset: string | null
  readonly sandboxMode: 'read-only' | 'workspace-write' | 'danger-full-access'
  readonly approvalPolicy: 'ask' | 'never'
}

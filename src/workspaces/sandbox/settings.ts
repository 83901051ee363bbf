export interface SandboxSettings {
  /** Each is `host`, `*.domain` or either with `:port`. */
  readonly allowHosts: readonly string[]
  readonly readOnlyPaths: readonly string[]
  readonly maxMemoryBytes: number
  /** Threads count too. */
  readonly maxProcesses: number
}

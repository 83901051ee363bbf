/** The settings are wrong. Each problem names its key and what that takes, and never the value given. */
export class ConfigError extends Error {
  override name = 'ConfigError'
  readonly problems: readonly string[]

  constructor(problems: readonly string[]) {
    super(['dsh-a2a-node cannot use its settings:', ...problems].join('\n  - '))
    this.problems = problems
  }
}

/** The problems of a `ConfigError`. Any other error is thrown on. */
export function problemsOf(error: unknown): readonly string[] {
  if (error instanceof ConfigError) return error.problems
  throw error
}

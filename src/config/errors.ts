/**
 * The settings are wrong. Each problem names a key and the values it accepts. None quotes a value, which may be
 * secret.
 */
export class ConfigError extends Error {
  override name = 'ConfigError'
  readonly problems: readonly string[]

  constructor(problems: readonly string[]) {
    super(['dsh-a2a-node cannot use its settings:', ...problems].join('\n  - '))
    this.problems = problems
  }
}

/** The problems of a `ConfigError`. Any other error is rethrown. */
export function problemsOf(error: unknown): readonly string[] {
  if (error instanceof ConfigError) return error.problems
  throw error
}

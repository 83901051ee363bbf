import { SqliteQueryCompiler } from 'kysely'

/**
 * Writes each parameter as `+?`, which has the same value as `?` but hides that value from SQLite's planner. Where the
 * planner looks at a bound value, as it does for most ordered reads, SQLite compiles the statement again at every run.
 * That costs several times what the read does. A value that the planner must see, to use a partial index, is a `sql.lit`.
 */
export class PlanOnceCompiler extends SqliteQueryCompiler {
  protected override getCurrentParameterPlaceholder(): string {
    return '+?'
  }
}

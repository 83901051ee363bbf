/** The process in which callers' schemas run. It answers each check in turn, and ends when its parent lets go of it. */
import { runInNewContext } from 'node:vm'
import { problemsOfSchema, problemsOfValue } from './validate.ts'

/** The schema and the value are JSON text. Without a value, the schema itself is checked. */
export interface SchemaCheck {
  readonly schema: string
  readonly value?: string
}

/** `null`: the check was stopped, because it cost too much. */
export type Finding = readonly string[] | null

const TIMEOUT_MS = 1000

process.on('message', ({ schema, value }: SchemaCheck) => {
  const check = () =>
    value === undefined
      ? problemsOfSchema(JSON.parse(schema))
      : problemsOfValue(JSON.parse(schema), JSON.parse(value))
  process.send?.(inTime(check))
})

/** On a busy machine a cheap check can time out too, so only one that has had the processor counts as costly. */
function inTime(check: () => Finding): Finding {
  for (let timeout = TIMEOUT_MS; ; timeout *= 2) {
    const before = process.threadCpuUsage()
    try {
      return runInNewContext('check()', { check }, { timeout }) as Finding
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error
      const { user, system } = process.threadCpuUsage(before)
      if ((user + system) / 1000 >= TIMEOUT_MS / 2) return null
    }
  }
}

/** The JSON Schema that a caller sets for a task's answer: which ones are taken, and what satisfies one. */
import { invalid, Refusal } from '../../../machines/refusal.ts'
import type { Task } from '../../../machines/task.ts'
import { principalOf, type Caller, type Json, type Message } from '../../../machines/vocabulary.ts'
import { isMapping } from '../../common/json.ts'
import type { Secrets } from '../../common/secrets.ts'
import type { ExpectedOutput } from '../ports/agents.ts'
import type { BulkReader } from '../whole-task.ts'
import { Checker } from './checker.ts'

/** The whole schema goes into the prompt, so it must be small. */
export const MAX_SCHEMA_BYTES = 32 * 1024
/** The deepest nesting of a schema or an answer. Clients' JSON and protobuf readers limit it too. */
export const MAX_DEPTH = 32
const MAX_WAITING_CHECKS = 100

const TOO_COSTLY = 'takes too much time or memory to check'

/** The node has one checker, whose child process starts with the first check. */
const checker = new Checker()

export function outputSchemaOf({ metadata, acceptsOnlyJson }: Message): Json | undefined {
  return metadata?.outputSchema ?? acceptsOnlyJson
}

/** A task's opening message sets its schema for good. */
export async function outputSchemaOfTask(reader: BulkReader, { history: [first] }: Task) {
  if (first?.from !== 'caller') return undefined
  return outputSchemaOf('blob' in first.message ? await reader.readMessage(first.message) : first.message)
}

/** Throws a `Refusal` for a schema that cannot be used. `name` is what the caller knows it as. */
export async function admitSchema(schema: Json, caller: Caller, name: string): Promise<void> {
  if (!isMapping(schema) && schema !== true) throw invalid(`${name} must be a JSON Schema, as an object`)
  if (isDeeper(schema, MAX_DEPTH)) throw invalid(`${name} may be nested at most ${MAX_DEPTH} levels deep`)
  const json = JSON.stringify(schema)
  if (Buffer.byteLength(json) > MAX_SCHEMA_BYTES)
    throw invalid(`${name} may take at most ${MAX_SCHEMA_BYTES} bytes`)
  const principal = principalOf(caller)
  if (checker.countOf(principal) >= MAX_WAITING_CHECKS)
    throw new Refusal('overBudget', `a caller may have ${MAX_WAITING_CHECKS} schemas waiting to be checked`)
  const [problem] = (await checker.check(principal, { schema: json })) ?? [`it ${TOO_COSTLY}`]
  if (problem) throw invalid(`${name} cannot be used: ${problem}`)
}

export function expectedOutput(schema: Json, caller: Caller, secrets: Secrets): ExpectedOutput {
  return {
    schema,
    async check(value) {
      if (isDeeper(value, MAX_DEPTH))
        return { problems: [`the value is nested more than ${MAX_DEPTH} levels deep`] }
      // The value is masked first, so that the text which is checked is the very text that is stored.
      const json = JSON.stringify(secrets.maskAll(value))
      if (secrets.mask(json) !== json) return { problems: ["the value holds one of the node's credentials"] }
      const check = { schema: JSON.stringify(schema), value: json }
      const finding = schema === true ? [] : await checker.check(principalOf(caller), check)
      return finding?.length === 0 ? { json } : { problems: finding ?? [`the value ${TOO_COSTLY}`] }
    },
  }
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levels === 0 || Object.values(value).some((item) => isDeeper(item, levels - 1))
}

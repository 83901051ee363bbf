/** How a message asks for an answer in JSON. */
import type { SendMessageConfiguration } from '@a2a-js/sdk'
import type { Task } from '../../../../machines/task.ts'
import type { Caller, Message } from '../../../../machines/vocabulary.ts'
import { canonicalJson } from '../../../common/json.ts'
import { admitSchema, outputSchemaOfTask } from '../../../runtime/output/schema.ts'
import type { BulkReader } from '../../../runtime/whole-task.ts'
import { invalid } from '../fault.ts'

const JSON_MODE = /^\s*application\/json\s*(?:;|$)/i

export function withOutputModes(
  message: Message,
  configuration: SendMessageConfiguration | undefined,
): Message {
  const modes = configuration?.acceptedOutputModes ?? []
  const acceptsOnlyJson = modes.length > 0 && modes.every((mode) => JSON_MODE.test(mode))
  return acceptsOnlyJson ? { ...message, acceptsOnlyJson } : message
}

export async function admitOutput({ metadata }: Message, caller: Caller): Promise<void> {
  const schema = metadata?.outputSchema ?? null
  if (schema !== null) await admitSchema(schema, caller, 'metadata.outputSchema')
}

/**
 * An answer to a task's question may repeat the task's output schema. A different one is refused, as it would
 * be ignored.
 */
export async function checkSameOutput({ metadata }: Message, task: Task, reader: BulkReader): Promise<void> {
  const schema = metadata?.outputSchema ?? null
  if (schema === null || canonicalJson(schema) === canonicalJson(await outputSchemaOfTask(reader, task)))
    return
  throw invalid(
    `this message answers task ${task.id}, whose metadata.outputSchema was set by its first message`,
  )
}

/** The card's extensions that describe a task's results. They work without a client activating them. */
import { MAX_DEPTH, MAX_SCHEMA_BYTES } from '../../../runtime/output/schema.ts'
import type { Extension } from './workspace-extensions.ts'

export const RESULT_EXTENSIONS: readonly Extension[] = [
  {
    uri: 'urn:dsh-a2a-node:extension:output-schema:v1',
    description:
      "With a JSON Schema in the message's metadata.outputSchema, the answer artifact is one data part that " +
      'satisfies it, or the task fails with INVALID_OUTPUT. acceptedOutputModes of application/json alone asks for any JSON.',
    params: { maxSchemaBytes: MAX_SCHEMA_BYTES, maxDepth: MAX_DEPTH },
  },
  {
    uri: 'urn:dsh-a2a-node:extension:large-files:v1',
    description:
      'A published file that is too large for an event is a url part with metadata.size, on this agent. ' +
      'GET it with the credentials that sent the task. Range requests are served.',
  },
  {
    uri: 'urn:dsh-a2a-node:extension:progress:v1',
    description:
      "A status message about a tool call has toolName, toolStatus and toolSummary in its metadata. A task's " +
      "metadata has the agent's to-do list in todos, and the background jobs that are still running in runningJobs.",
  },
]

/** Reads from the journal what an agent needs for a turn. */
import type { OpenTask } from '../../../machines/conversation.ts'
import { principalOf, type Artifact, type Message } from '../../../machines/vocabulary.ts'
import { hopsMetadata } from '../../common/a2a-wire.ts'
import { expectedOutput, outputSchemaOf, outputSchemaOfTask } from '../output/schema.ts'
import type { Prompt } from '../ports/agents.ts'
import type { Services } from '../services.ts'
import { wholeTask } from '../whole-task.ts'
import { withReferencedResults } from './references.ts'

export async function readPrompt({ journal, pacing, secrets }: Services, task: OpenTask): Promise<Prompt> {
  const { id: taskId, promptId: id = taskId, caller, request, heldCall, backgroundTool, interruptions } = task
  const { tasks } = journal()
  const sent = await tasks.lastMessage(taskId, (bytes) => pacing.rest(principalOf(caller), bytes))
  const message = sent.referenceTaskIds ? await withReferencedResults(sent, caller, tasks) : sent
  const answers = request?.kind === 'question' ? request : undefined
  const continuation = task.isContinued ? { heldCall, backgroundTool, interruptions } : undefined
  const begun = (answers ?? continuation) && (await tasks.get(taskId))
  const schema = begun ? await outputSchemaOfTask(tasks, begun) : outputSchemaOf(sent)
  return {
    id,
    taskId,
    caller,
    takeMessage: handingOver(message),
    delegationHops: sent.metadata && hopsMetadata.safeParse(sent.metadata).data?.delegationHops,
    trace: task.trace,
    answers,
    published: begun && summaryOf((await wholeTask(tasks, begun, 0)).artifacts),
    continuation,
    output: schema === undefined ? undefined : expectedOutput(schema, caller, secrets.for(caller)),
  }
}

function handingOver(held: Message | undefined): () => Message {
  return () => {
    const message = held
    if (!message) throw new Error("the prompt's message has been taken already")
    held = undefined
    return message
  }
}

function summaryOf(artifacts: readonly Artifact[]): Prompt['published'] {
  return {
    artifactIds: artifacts.map(({ artifactId }) => artifactId),
    bytes: Buffer.byteLength(JSON.stringify(artifacts)),
  }
}

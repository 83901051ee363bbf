/** Reads a task's facts for the panel. A reader that follows a task pays only for what is new. */
import type { Recorded, TaskFact } from '../../../machines/facts.ts'
import type { TaskId } from '../../../machines/ids.ts'
import type { ArtifactPart } from '../../../machines/vocabulary.ts'
import { answersIn } from '../../common/answers.ts'
import type { TaskStore } from '../../journal/journal.ts'
import { wholeArtifact, wholeMessage } from '../../runtime/whole-task.ts'
import type { FactPage, ShownFact, ShownPart } from './api.ts'

const FACTS_PER_READ = 500
/** A page ends with the fact that takes it past this length of JSON. */
const PAGE_LENGTH = 256 * 1024

/**
 * A text is never split between two pages, because a secret that was cut in two could not be masked.
 * So a text that is still being written is sent again, from its start, until another fact follows it.
 */
export async function readFactPage(tasks: TaskStore, taskId: TaskId, afterSeq: number): Promise<FactPage> {
  const facts: ShownFact[] = []
  let length = 0
  let lastSeq = afterSeq
  for await (const fact of factsAfter(tasks, taskId, afterSeq)) {
    const previous = facts.at(-1)
    if (fact.type === 'answerWritten' && !fact.replace && isOpenText(previous)) {
      facts[facts.length - 1] = { ...previous, text: previous.text + fact.text, isJson: fact.isJson }
      length += fact.text.length
    } else {
      const shown = await show(tasks, fact)
      if (shown && length > PAGE_LENGTH) return { facts, nextSeq: lastSeq, hasMore: true }
      if (shown) facts.push(shown)
      length += shown ? JSON.stringify(shown).length : 0
    }
    lastSeq = fact.seq
  }
  const last = facts.at(-1)
  return { facts, nextSeq: isOpenText(last) ? last.seq - 1 : lastSeq, hasMore: false }
}

async function* factsAfter(tasks: TaskStore, taskId: TaskId, afterSeq: number) {
  for (let seq: number | undefined = afterSeq; seq !== undefined;) {
    const read: Recorded<TaskFact>[] = await tasks.facts(taskId, seq, FACTS_PER_READ)
    yield* read
    seq = read[FACTS_PER_READ - 1]?.seq
  }
}

type Text = Extract<ShownFact, { type: 'answerWritten' }>

function isOpenText(fact: ShownFact | undefined): fact is Text & { last: false } {
  return fact?.type === 'answerWritten' && !fact.last
}

/** The node's own bookkeeping is not shown, and neither is what the task's row already has. */
async function show(tasks: TaskStore, fact: Recorded<TaskFact>): Promise<ShownFact | undefined> {
  const { seq, at } = fact
  switch (fact.type) {
    case 'taskAccepted':
    case 'usageRecorded':
    case 'historySaved':
    case 'timeWorked':
    case 'backgroundChanged':
      return undefined
    case 'messageReceived': {
      const { messageId, parts } = await wholeMessage(tasks, fact.message)
      return { type: fact.type, seq, at, messageId, parts: parts.map(showPart), by: fact.by }
    }
    case 'artifactPublished': {
      const { name, description, parts } = await wholeArtifact(tasks, fact.artifact)
      return { type: fact.type, seq, at, name, description, parts: parts.map(showPart) }
    }
    default:
      return fact
  }
}

function showPart(part: ArtifactPart): ShownPart {
  const label = { filename: part.filename, mediaType: part.mediaType }
  if ('text' in part) return { ...label, text: part.text }
  if ('url' in part) return { ...label, url: part.url }
  if ('data' in part) return { ...label, data: part.data, answers: answersIn(part) }
  return { ...label, bytes: 'raw' in part ? Buffer.byteLength(part.raw, 'base64') : part.blob.bytes }
}

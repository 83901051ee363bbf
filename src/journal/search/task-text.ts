/** Reads the text by which a task can be found. */
import { setImmediate } from 'node:timers/promises'
import { describeRequest } from '../../../machines/input.ts'
import type { TaskId } from '../../../machines/ids.ts'
import type { Caller, Part } from '../../../machines/vocabulary.ts'
import type { ReadBulk } from '../bulk-reader.ts'
import { blobOf } from '../codec/bulk.ts'
import { decodeAsWritten, type FactRow } from '../codec/facts.ts'
import { prepare, type Database } from '../database.ts'
import { UnreadableRecord } from '../errors.ts'
import type { TaskText } from './terms.ts'
import { MAX_CHARACTERS } from './words.ts'

export interface ReadText extends TaskText {
  /** The size of the large messages that had to be read for it, files included. */
  readonly bulkBytes: number
}

export function textReader(database: Database, readBulk: ReadBulk): (id: TaskId) => Promise<ReadText> {
  const factsWithText = prepare(({ id }: { id: TaskId }) =>
    database.build
      .selectFrom('facts')
      .select(['subject', 'body'])
      .where('subject', '=', id)
      .where('type', 'in', ['taskAccepted', 'messageReceived', 'inputRequested', 'answerWritten'])
      .orderBy('seq'),
  )

  /** A damaged fact must not keep the rest of its task, or any other task, out of the index. */
  async function readWhole(row: FactRow) {
    try {
      const fact = decodeAsWritten(row)
      const blob = blobOf(fact)
      if (!blob) return { fact, bytes: 0 }
      // One task may have many large messages, and others' work must get in between them.
      await setImmediate()
      return { fact: await readBulk(blob), bytes: blob.bytes }
    } catch (error) {
      if (error instanceof UnreadableRecord) return { bytes: 0 }
      throw error
    }
  }

  return async (id) => {
    let caller: Caller | undefined
    let [fromCaller, earlierTurns, answer] = ['', '', '']
    let bulkBytes = 0
    for (const row of await database.read(factsWithText({ id }))) {
      const { fact, bytes } = await readWhole(row)
      bulkBytes += bytes
      if (fact?.type === 'taskAccepted') caller = fact.caller
      if (fact?.type === 'answerWritten') answer = fact.replace ? fact.text : answer + fact.text
      if (fact?.type === 'inputRequested') earlierTurns += `${answer}\n${describeRequest(fact.request)}\n`
      if (fact?.type === 'messageReceived' && 'parts' in fact.message && fromCaller.length < MAX_CHARACTERS) {
        fromCaller += `${fact.message.parts.map(textOfPart).join('\n')}\n`
      }
    }
    return { caller, fromCaller, fromAgent: `${answer}\n${earlierTurns}`, bulkBytes }
  }
}

/** A file is found by its name or address, and not by its content. */
function textOfPart(part: Part): string {
  if ('text' in part) return part.text
  // In JSON, the `n` of an escaped line break would join the next word.
  if ('data' in part) return JSON.stringify(part.data).replaceAll(/\\./g, ' ')
  return [part.filename, 'url' in part ? part.url : ''].join(' ')
}

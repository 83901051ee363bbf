/** dsh keeps every event of a live session in memory, and compaction removes none. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { conversationTooLarge } from '../../../machines/failures.ts'
import type { Caller } from '../../../machines/vocabulary.ts'
import { weigh } from '../../common/weigh.ts'
import { HEAP_SHARES } from '../../runtime/admission/heap.ts'
import { AgentError } from '../../runtime/ports/agents.ts'
import { eventsOf } from '../compat/events.ts'

export class SessionWeight {
  readonly stop: () => void
  #bytes = 0

  constructor({ ctx, session }: Agent) {
    for (const { data } of eventsOf(session)) this.#bytes += weigh(data)
    this.stop = ctx.on('session/event', (source, { data }) => {
      if (source === session) this.#bytes += weigh(data)
    })
  }

  get bytes(): number {
    return this.#bytes
  }

  /** A caller with `full` access has a shell, so a limit would hold it back from nothing. */
  assertRoomFor({ access }: Caller): void {
    if (access !== 'full' && this.#bytes > HEAP_SHARES.session)
      throw new AgentError(conversationTooLarge(HEAP_SHARES.session))
  }
}

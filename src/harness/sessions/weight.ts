/** dsh keeps every event of a live session in memory, and compaction removes none. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { conversationTooLarge } from '../../../machines/failures.ts'
import type { Caller } from '../../../machines/vocabulary.ts'
import { weigh } from '../../common/weigh.ts'
import { HEAP_SHARES } from '../../runtime/admission/heap.ts'
import { AgentError } from '../../runtime/ports/agents.ts'
import { listenTo } from '../agent-events.ts'
import { eventsOf } from '../compat/events.ts'

export class SessionWeight {
  readonly stop: () => void
  #bytes = 0

  constructor(agent: Agent) {
    const add = ({ data }: SessionEvent) => {
      this.#bytes += weigh(data)
    }
    eventsOf(agent.session).forEach(add)
    this.stop = listenTo(agent, { 'session/event': add })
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

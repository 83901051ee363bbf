/**
 * A spill is a file with tool output that is too long to show. dsh keeps those in the host's temporary directory for
 * good, where a confined agent cannot read them. These are kept for each agent, and removed with it.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SaveTextSpill, SpillLocator, SpillRef } from '@deepseek-ai/dsh-spill'
import { Spill, type SpillFile } from '../../workspaces/spill.ts'
import { confined } from '../confine/confined.ts'
import { override } from '../compat/override.ts'

export class Spills {
  readonly #dataDirectory: string
  readonly #spills = new Map<Agent, Spill>()

  constructor(ctx: Context, dataDirectory: string) {
    this.#dataDirectory = dataDirectory
    ctx.on('agent/disposed', ({ agent }) => void this.#clear(agent))
    ctx.effect(() => () => Promise.all(this.#spills.keys().map((agent) => this.#clear(agent))))
    override(ctx, 'spillStore', 'saveText', (original) => (request) => {
      const agent = ctx.agents.get(request.owner.sessionId)
      return agent ? this.#save(agent, request) : original(request)
    })
  }

  /**
   * A confined agent spills into its own directory. Any other uses the data directory, to keep somebody's project
   * clean.
   */
  of(agent: Agent): Spill {
    const spill =
      this.#spills.get(agent) ?? new Spill(confined.get(agent)?.directory ?? this.#dataDirectory, agent.id)
    this.#spills.set(agent, spill)
    return spill
  }

  async #save(agent: Agent, { suggestedName, content }: SaveTextSpill): Promise<SpillRef> {
    await using file = await this.of(agent).create(suggestedName)
    await file.append(content)
    return { locator: file.path as SpillLocator, bytes: file.bytes, retrievalHint: hintFor(file) }
  }

  async #clear(agent: Agent): Promise<void> {
    const spill = this.#spills.get(agent)
    this.#spills.delete(agent)
    await spill?.clear()
  }
}

export function hintFor({ isFull }: SpillFile): string {
  const hint = 'Use read with offset/limit, or grep this path. The file is removed after a while.'
  return isFull ? `It holds only the beginning. ${hint}` : hint
}

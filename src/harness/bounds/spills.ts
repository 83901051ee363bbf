/** dsh keeps long output in the host's temporary directory for good, where a confined agent may not even read it. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SpillLocator, SpillStore } from '@deepseek-ai/dsh-spill'
import { Spill, type SpillFile } from '../../workspaces/spill.ts'
import { confinedDirectoryOf } from '../confine.ts'

export class Spills {
  readonly #dataDirectory: string
  readonly #spills = new Map<Agent, Spill>()

  constructor(ctx: Context, dataDirectory: string) {
    this.#dataDirectory = dataDirectory
    ctx.on('agent/disposed', ({ agent }) => void this.#clear(agent))
    ctx.effect(() => () => Promise.all(this.#spills.keys().map((agent) => this.#clear(agent))))
    ctx.inject(['spillStore'], ({ spillStore, fiber }) => fiber.effect(() => this.#takeOver(ctx, spillStore)))
  }

  /** An agent that can read the whole host keeps its output away from its workspace, which is somebody's project. */
  of(agent: Agent): Spill {
    const spill = this.#spills.get(agent) ?? new Spill(confinedDirectoryOf(agent) ?? this.#dataDirectory)
    this.#spills.set(agent, spill)
    return spill
  }

  /** The store is one for the whole host, and has no event by which a plugin could choose a file's place. */
  #takeOver(ctx: Context, store: SpillStore): () => void {
    const { saveText } = Object.getPrototypeOf(store) as { saveText: SpillStore['saveText'] }
    store.saveText = async (request) => {
      const agent = ctx.agents.get(request.owner.sessionId)
      if (!agent) return saveText.call(store, request)
      await using file = await this.of(agent).create(request.suggestedName)
      await file.append(request.content)
      return { locator: file.path as SpillLocator, bytes: file.bytes, retrievalHint: hintFor(file) }
    }
    return () => void Reflect.deleteProperty(store, 'saveText')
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

/** Puts the operator's instructions at the end of an agent's system prompt, and of its subagents'. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { rootOf } from './current-task.ts'
import { override } from './compat/override.ts'

/** The text is a variable's value, since dsh would read any `{{…}}` in a section as a variable of its own. */
const VARIABLE = 'a2a_node_instructions'
const SECTION = { name: 'a2a-node:instructions', text: `{{${VARIABLE}}}` }

const readers = new WeakMap<Agent, () => string | null>()

/**
 * Gives the agent the instructions that `read` returns before each model call. Returns a function that removes
 * them.
 */
export function instruct(agent: Agent, read: () => string | null): () => void {
  readers.set(agent, read)
  return () => void readers.delete(agent)
}

/** This overrides dsh's method, because dsh drops what listeners add if a preset's persona is the complete prompt. */
export function appendInstructions(ctx: Context): void {
  override(ctx, 'systemPrompt', 'assemble', (original) => async (context) => {
    const assembly = await original(context)
    const text = context?.agent && readers.get(rootOf(ctx, context.agent))?.()
    if (!text) return assembly
    return {
      ...assembly,
      sections: [...assembly.sections, SECTION],
      variables: { ...assembly.variables, [VARIABLE]: text },
    }
  })
}

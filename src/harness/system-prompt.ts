/** Adapts the system prompt of a conversation's agent, and of its subagents, to a caller that is not at dsh's UI. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { rootOf } from './current-task.ts'
import { override } from './compat/override.ts'

/** The text is a variable's value, since dsh would read any `{{…}}` in a section as a variable of its own. */
const VARIABLE = 'a2a_node_instructions'
const SECTION = { name: 'a2a-node:instructions', text: `{{${VARIABLE}}}` }

/**
 * This section tells the model that its user is at the web UI. It also has the UI's address, which can change with a
 * restart or a takeover, and the model's cache of the whole conversation would be lost with it.
 */
const WEB_SURFACE = 'app:web-surface'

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
export function adaptSystemPrompts(ctx: Context): void {
  override(ctx, 'systemPrompt', 'assemble', (original) => async (context) => {
    const assembly = await original(context)
    const read = context?.agent && readers.get(rootOf(ctx, context.agent))
    if (!read) return assembly
    const sections = assembly.sections.filter(({ name }) => name !== WEB_SURFACE)
    const text = read()
    if (!text) return { ...assembly, sections }
    return {
      ...assembly,
      sections: [...sections, SECTION],
      variables: { ...assembly.variables, [VARIABLE]: text },
    }
  })
}

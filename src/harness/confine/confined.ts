/** How each agent is confined at present. Only `Confinements` changes it. */
import type { Agent } from '@deepseek-ai/dsh-agent'

/**
 * - `plainFiles`: dsh's own file tools, behind a check of their paths. That is safe only where no shell runs.
 * - `sandboxedFiles`: file tools that no shell can mislead.
 * - `sandboxedShell`: those, and the shell.
 */
export type Toolset = 'plainFiles' | 'sandboxedFiles' | 'sandboxedShell'

export const confined = new WeakMap<Agent, { readonly toolset: Toolset; readonly directory: string }>()

export function isSandboxed(agent: Agent): boolean {
  return (confined.get(agent)?.toolset ?? 'plainFiles') !== 'plainFiles'
}

/** Checks every conversation's binding against its session. */
import {
  findSessionLogs,
  homesToSearch,
  newerFormatOf,
  writtenByNewerDsh,
} from '../harness/compat/stored-files.ts'
import type { Control } from '../operator/control.ts'
import type { BindingsPage } from '../operator/repairs.ts'

export type BrokenBinding = BindingsPage['broken'][number] & { readonly isOfNewerDsh?: true }

export async function checkAllBindings(
  node: Control,
  home: string,
): Promise<{ checked: number; broken: BrokenBinding[] }> {
  const pages = [await node.checkBindings({})]
  for (let after = pages[0]?.next; after; after = pages.at(-1)?.next)
    pages.push(await node.checkBindings({ after }))
  const broken = pages.flatMap((page) => page.broken)
  return {
    checked: pages.reduce((sum, page) => sum + page.checked, 0),
    broken: broken.length > 0 ? await withTrueCauses(broken, home) : [],
  }
}

/** dsh reports a session in a newer format as missing or damaged. Its files show the real cause. */
async function withTrueCauses(broken: readonly BrokenBinding[], home: string): Promise<BrokenBinding[]> {
  const logsOfHomes = await Promise.all(homesToSearch(home).map((each) => findSessionLogs(each)))
  const explained: BrokenBinding[] = []
  for (const each of broken) {
    const path = logsOfHomes.map((logs) => each.binding && logs.get(each.binding.sessionId)).find(Boolean)
    const format = path && (await newerFormatOf(path))
    explained.push(format ? { ...each, problem: writtenByNewerDsh(format), isOfNewerDsh: true } : each)
  }
  return explained
}

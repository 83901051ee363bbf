/** Checks every conversation's binding against its session. */
import {
  findSessionLogs,
  homesToSearch,
  newerFormatOf,
  writtenByNewerDsh,
} from '../harness/compat/stored-files.ts'
import type { Control } from '../operator/control.ts'
import type { BindingsPage } from '../operator/repairs.ts'
import type { ShowProgress } from './progress.ts'

export type BrokenBinding = BindingsPage['broken'][number] & { readonly isOfNewerDsh?: true }

export async function checkAllBindings(
  node: Control,
  home: string,
  show: ShowProgress,
): Promise<{ checked: number; broken: BrokenBinding[] }> {
  const broken: BrokenBinding[] = []
  let checked = 0
  let after: string | undefined
  do {
    show('Checking conversations', checked)
    const page = await node.checkBindings({ after })
    checked += page.checked
    broken.push(...page.broken)
    after = page.next
  } while (after)
  return { checked, broken: broken.length > 0 ? await withTrueCauses(broken, home) : [] }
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

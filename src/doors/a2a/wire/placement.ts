/** The metadata with which a message says where its conversation runs. */
import type { Caller, Json, Message, RepositoryChoice } from '../../../../machines/vocabulary.ts'
import { isMapping } from '../../../common/json.ts'
import type { Conditions } from '../../../runtime/admission/conditions.ts'
import { invalid } from '../fault.ts'

const MAX_HINT_LENGTH = 4096
const MAX_NAME_LENGTH = 255
/** With a colon or a brace, git would search the whole history for a pattern of the caller's. */
const REF = /^[^\p{Cc}\p{Cs}:{]{1,255}$/u

export function placementOf({ metadata }: Message, caller: Caller): Conditions | undefined {
  const [workspace, repository] = [metadata?.workspace ?? null, metadata?.repository ?? null]
  if (workspace !== null && repository !== null) {
    throw invalid(
      'give metadata.workspace or metadata.repository, not both: a checkout has its own directory',
    )
  }
  if (workspace !== null) return { workspaceHint: hintOf(workspace, caller) }
  return repository === null ? undefined : { repository: choiceOf(repository) }
}

function hintOf(hint: Json, caller: Caller): string {
  if (caller.access !== 'full') throw invalid('metadata.workspace is only for callers with full access')
  if (typeof hint === 'string' && hint !== '' && hint.length <= MAX_HINT_LENGTH) return hint
  throw invalid("metadata.workspace must be a workspace's id, title or absolute path")
}

function choiceOf(choice: Json): RepositoryChoice {
  const { name, ref: given, ...others } = isMapping(choice) ? choice : { name: null, ref: null }
  if (typeof name !== 'string' || name.length > MAX_NAME_LENGTH || Object.keys(others).length > 0) {
    throw invalid(
      "metadata.repository must be {name, ref}, with the name of one of the node's repositories. It takes no URL",
    )
  }
  const ref = given ?? 'HEAD'
  if (typeof ref === 'string' && REF.test(ref)) return { name, ref }
  throw invalid('metadata.repository.ref must name a branch, tag or commit in at most 255 characters')
}

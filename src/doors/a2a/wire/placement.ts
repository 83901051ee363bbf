/** The metadata with which a message says where its conversation runs. */
import type { Caller, Json, Message } from '../../../../machines/vocabulary.ts'
import { choiceOf } from '../../../common/repositories.ts'
import type { Conditions } from '../../../runtime/admission/conditions.ts'
import { invalid } from '../fault.ts'

const MAX_HINT_LENGTH = 4096

export function placementOf({ metadata }: Message, caller: Caller): Conditions | undefined {
  const workspace = metadata?.workspace ?? undefined
  const repository = choiceOf(metadata?.repository, workspace)
  if (workspace !== undefined) return { workspaceHint: hintOf(workspace, caller) }
  return repository && { repository }
}

function hintOf(hint: Json, caller: Caller): string {
  if (caller.access !== 'full') throw invalid('metadata.workspace is only for callers with full access')
  if (typeof hint === 'string' && hint !== '' && hint.length <= MAX_HINT_LENGTH) return hint
  throw invalid("metadata.workspace must be a workspace's id, title or absolute path")
}

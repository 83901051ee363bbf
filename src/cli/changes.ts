/** The commands that change the journal: `cancel`, `reset` and `import-bindings`. */
import { existsSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { invalid } from '../../machines/refusal.ts'
import { DEFAULT_BINDINGS_DIRECTORY } from '../operator/import-bindings.ts'
import type { ConversationRow } from '../operator/repairs.ts'
import { homesToSearch } from '../harness/compat/stored-files.ts'
import { checkAllBindings } from './bindings.ts'
import { confirm } from './confirm.ts'
import { connect } from './connect.ts'
import { homeOf } from './home.ts'
import { signOfNewerDsh } from './newer-home.ts'
import { callerName, counted, EXIT, print, type CommonOptions } from './output.ts'
import { withProgress } from './progress.ts'
import { findConversation, type ConversationOptions } from './views.ts'

export async function cancel(taskId: string, options: CommonOptions): Promise<number> {
  await using connection = await connect(options)
  const task = await connection.node.cancel({ taskId })
  print(options, task, [`Task ${task.id} is canceled.`])
  return EXIT.ok
}

export async function reset(name: string, options: ConversationOptions & { yes?: boolean }): Promise<number> {
  await using connection = await connect(options)
  const conversation = await findConversation(connection.node, name, options.agent)
  if (!options.yes) await confirmReset(name, conversation)
  const { conversationKey } = conversation
  const binding = await connection.node.reset({ conversationKey })
  print(options, { conversationKey, binding, previous: conversation.binding }, [
    `The conversation is reset. Its next task starts the empty session ${binding.sessionId}.`,
  ])
  return EXIT.ok
}

function confirmReset(name: string, { caller, agent }: ConversationRow): Promise<void> {
  const warning = `The agent${agent ? ` ${agent}` : ''} will forget all of conversation ${name}${caller ? ` of ${callerName(caller)}` : ''}, for good.`
  return confirm(warning, 'Reset it?', 'nothing was reset')
}

export async function importBindings(path: string, options: CommonOptions): Promise<number> {
  const nested = resolve(path, DEFAULT_BINDINGS_DIRECTORY)
  const directory = existsSync(nested) ? nested : resolve(path)
  if (!existsSync(directory) || !statSync(directory).isDirectory()) {
    throw invalid(`${directory} is not a directory`)
  }
  await using connection = await connect(options, 'nothing')
  const summary = await connection.node.importBindings({ directory })
  const { imported, unchanged, kept, damaged, ignored } = summary
  const isEmpty = imported + unchanged + kept.length + damaged.length === 0
  const home = homeOf(options)
  const signs = await Promise.all(homesToSearch(home).map(signOfNewerDsh))
  const broken = signs.some(Boolean)
    ? (await withProgress((show) => checkAllBindings(connection.node, home, show))).broken
    : []
  const unreadable = broken
    .filter(({ isOfNewerDsh }) => isOfNewerDsh)
    .map(({ conversationKey, problem }) => ({ conversationKey, problem }))
  print(options, { ...summary, unreadable }, [
    isEmpty
      ? `${directory} has no binding files, which are named <64 hex digits>.json.`
      : `Imported ${counted(imported, 'binding')}; ${unchanged} had been imported before.`,
    ...kept.map((file) => `Not imported, since its conversation has another session: ${file}`),
    ...ignored.map((file) => `Ignored, since it is not named after a key: ${file}`),
    ...damaged.map(({ file, problem }) => `Damaged: ${file}: ${problem}`),
    ...(damaged.length > 0 ? ['Mend each damaged file and import again, or reset its conversation.'] : []),
    ...unreadable.map(({ conversationKey, problem }) => `Cannot go on: ${conversationKey}: ${problem}`),
    ...(unreadable.length > 0
      ? ['Their tasks will fail. Keep them on the old plugin, or reset them here.']
      : []),
  ])
  return isEmpty || damaged.length + unreadable.length > 0 ? EXIT.failed : EXIT.ok
}

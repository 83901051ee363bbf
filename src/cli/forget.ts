/** `forget`: erases one conversation, or all of a caller's. */
import { invalid, Refusal } from '../../machines/refusal.ts'
import type { Control } from '../operator/control.ts'
import type { ErasureSummary } from '../operator/erasure.ts'
import { confirm } from './confirm.ts'
import { connect } from './connect.ts'
import { callerName, counted, EXIT, print } from './output.ts'
import { withProgress, type ShowProgress } from './progress.ts'
import { findConversation, type ConversationOptions } from './views.ts'

/** The conversations of one request end together, so a larger request would show no progress for long. */
const CONVERSATIONS_PER_REQUEST = 100

interface ForgetOptions extends ConversationOptions {
  readonly caller?: string
  readonly yes?: boolean
}

interface Choice {
  readonly keys: string[]
  /** Describes those conversations, for the confirmation. */
  readonly what: string
}

export async function forget(name: string | undefined, options: ForgetOptions): Promise<number> {
  const { caller } = options
  if ((name === undefined) === (caller === undefined))
    throw invalid('name either a conversation or, with --caller, a caller')
  await using connection = await connect(options)
  const { node } = connection
  const { keys, what } = await withProgress((show) => {
    show('Finding the conversations')
    return caller === undefined ? chooseOne(node, name!, options.agent) : chooseAllOf(node, caller)
  })
  if (!options.yes) {
    const warning = `This erases ${what} for good: messages, results, sessions and files. Open tasks are canceled.`
    await confirm(warning, 'Erase?', 'nothing was erased')
  }

  const { erased, unfinished } = await withProgress((show) => erase(node, keys, caller, show))
  print(options, { erased, unfinished }, [
    `Erased ${counted(erased.length, 'conversation')}.`,
    ...unfinished.map(({ conversationKey, problem }) => `Not erased: ${conversationKey}: ${problem}`),
    ...(unfinished.length > 0
      ? ['A running node keeps trying those that have begun. Run this again to be sure.']
      : []),
  ])
  return unfinished.length > 0 ? EXIT.failed : EXIT.ok
}

async function erase(node: Control, keys: readonly string[], caller: string | undefined, show: ShowProgress) {
  const summaries: ErasureSummary[] = []
  for (let done = 0; done < keys.length; done += CONVERSATIONS_PER_REQUEST) {
    show('Erasing conversations', done, keys.length)
    summaries.push(
      await node.forget({ conversationKeys: keys.slice(done, done + CONVERSATIONS_PER_REQUEST) }),
    )
  }
  const unfinished = summaries.flatMap((summary) => summary.unfinished)
  if (caller !== undefined && unfinished.length === 0) {
    show("Removing the caller's directory")
    await node.forgetDirectories({ caller })
  }
  return { erased: summaries.flatMap((summary) => summary.erased), unfinished }
}

async function chooseOne(node: Control, name: string, agent?: string): Promise<Choice> {
  const { conversationKey, caller } = await findConversation(node, name, agent)
  return { keys: [conversationKey], what: `conversation ${name}${caller ? ` of ${callerName(caller)}` : ''}` }
}

async function chooseAllOf(node: Control, name: string): Promise<Choice> {
  const conversations = await node.conversationsOf({ caller: name })
  if (conversations.length === 0) throw new Refusal('taskNotFound', `the caller ${name} has no conversation`)
  const keys = conversations.filter(({ isErased }) => !isErased).map(({ conversationKey }) => conversationKey)
  const names = new Set(conversations.flatMap(({ caller }) => (caller ? callerName(caller) : [])))
  return {
    keys,
    what: `${counted(keys.length, 'conversation')} and the directory of ${[...names].join(', ')}`,
  }
}

/** Repairs name paths or make a conversation forget, so the command line has them and the panel does not. */
import { ConversationKey } from '../../machines/ids.ts'
import { Refusal } from '../../machines/refusal.ts'
import {
  agentOfOwner,
  callerOfOwner,
  isUnknown,
  TASK_STATES,
  type Binding,
  type Caller,
  type RepositoryChoice,
} from '../../machines/vocabulary.ts'
import { agentNamed, nameOfAgent } from '../common/agents.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import { UnreadableRecord } from '../journal/errors.ts'
import type { ConversationSummary } from '../journal/overview.ts'
import { conversationKey } from '../runtime/identity.ts'
import type { Placement } from '../runtime/ports/agents.ts'
import type { Sharing } from '../workspaces/sharing.ts'
import { OPERATOR, type Core } from './core.ts'
import { importBindings, type ImportSummary } from './import-bindings.ts'
import * as requests from './requests.ts'

const BINDINGS_PER_PAGE = 100

/** What the operator needs of dsh. */
export interface Sessions {
  /** Where a new conversation of this caller would run. `undefined` while dsh is not there to say. */
  place(caller: Caller, repository?: RepositoryChoice): Promise<Placement | undefined>
  /** Resolves to the reason why no task could continue this session, or to nothing if one could. It changes nothing. */
  check(binding: Binding, historyLength: number): Promise<string | undefined>
  /** Present only on a running node. */
  checkSharing?(): Promise<Sharing>
}

export interface ConversationRow {
  readonly conversationKey: string
  readonly contextId?: string
  readonly agent?: string
  /** The caller of the conversation's latest stored task, or else the caller that began the conversation. */
  readonly caller?: Caller
  readonly binding?: Binding
}

export interface BindingsPage {
  readonly checked: number
  readonly broken: readonly (ConversationRow & {
    readonly problem: string
    /** The journal's own record of the conversation is damaged, so not even a reset can mend it. */
    readonly isUnreadable?: true
  })[]
  readonly next?: string
}

export interface Repairs {
  /** The conversations that a context id or a conversation key names; with `agent`, only that agent's. */
  conversations(request: { name: string; agent?: string }): Promise<ConversationRow[]>
  checkBindings(request: { after?: string }): Promise<BindingsPage>
  /** Whether the other replicas see this one's files. A node that is stopped or alone reports no replicas. */
  checkSharing(): Promise<Sharing>
  reset(request: { conversationKey: string }): Promise<Binding>
  importBindings(request: { directory: string }): Promise<ImportSummary>
}

export function createRepairs(core: Core, sessions: Sessions, log: Log): Repairs {
  return {
    async conversations(request) {
      const { name, agent } = requests.nameRequest(request)
      const { overview, scan } = core.journal
      // A key is tried first, because a caller could choose another conversation's key as its context id.
      const [named] = await overview.summaries([ConversationKey(name)])
      const isOfAgent = ({ owner }: Pick<ConversationSummary, 'owner'>) =>
        agent === undefined || agent === nameOfAgent(agentOfOwner(owner))
      if (named) return isOfAgent(named) ? [await rowOf(core, named)] : []
      // An imported conversation has no context id until its first task, but the operator's and the hub's keys can be worked out.
      const derived = (['operator', 'hub'] as const).map((door) =>
        conversationKey({ ...OPERATOR, door, agent: agentNamed(agent) }, name),
      )
      const imported = (await overview.summaries(derived)).filter(({ contextId }) => contextId === undefined)
      const found = (await scan.withContextId(name)).filter(isOfAgent)
      return Promise.all([...imported, ...found].map((summary) => rowOf(core, summary)))
    },
    checkBindings: (request) => checkBindings(core, sessions, requests.pageRequest(request).after),
    checkSharing: async () => (await sessions.checkSharing?.()) ?? { replicas: 0, unshared: [] },
    async reset(request) {
      const key = requests.timelineRequest(request).conversationKey
      const binding = await reset(core, sessions, key)
      log.warn('the operator has reset a conversation', { conversation: key, sessionId: binding.sessionId })
      return binding
    },
    importBindings: (request) => importBindings(core, requests.importRequest(request).directory),
  }
}

async function rowOf(core: Core, summary: ConversationSummary): Promise<ConversationRow> {
  const { key, owner, contextId, binding } = summary
  const caller =
    (await latestCaller(core, summary)) ?? (owner === undefined ? undefined : callerOfOwner(owner))
  return { conversationKey: key, contextId, agent: agentOfOwner(owner), caller, binding }
}

async function latestCaller(
  core: Core,
  { owner, contextId }: ConversationSummary,
): Promise<Caller | undefined> {
  const search = { owner, contextId, states: TASK_STATES, limit: 1 }
  const latest = contextId === undefined ? undefined : await core.journal.overview.latest(search)
  return latest?.tasks[0]?.caller
}

async function checkBindings(core: Core, sessions: Sessions, after: ConversationKey): Promise<BindingsPage> {
  const { overview, conversations } = core.journal
  const keys = await overview.keysAfter(after, BINDINGS_PER_PAGE)
  const broken: BindingsPage['broken'][number][] = []
  for (const key of keys) {
    try {
      const conversation = await conversations.load(key)
      const problem = conversation && (await checkBinding(sessions, conversation))
      if (problem) broken.push({ ...(await rowOf(core, conversation)), problem })
    } catch (error) {
      if (!(error instanceof UnreadableRecord)) throw error
      broken.push({ conversationKey: key, problem: describeError(error), isUnreadable: true })
    }
  }
  return { checked: keys.length, broken, next: keys[BINDINGS_PER_PAGE - 1] }
}

async function checkBinding(
  sessions: Sessions,
  { binding, historyLength, erasure }: ConversationSummary,
): Promise<string | undefined> {
  // A session that was never prompted is made when it is needed.
  if (!binding || historyLength === null || erasure) return undefined
  if (isUnknown(binding)) return 'its binding file was damaged'
  return sessions.check(binding, historyLength).catch(describeError)
}

/** The new session runs where a new conversation would, unless its caller chose the workspace. */
async function reset(core: Core, sessions: Sessions, key: ConversationKey): Promise<Binding> {
  const [conversation] = await core.journal.overview.summaries([key])
  if (!conversation?.binding) throw new Refusal('taskNotFound', `no conversation has the key ${key}`)
  const { sessionId, ...before } = conversation.binding
  // Once a conversation's tasks are removed, nothing says what access the caller has, so the conversation stays where it was.
  const caller = conversation.owner === undefined ? OPERATOR : await latestCaller(core, conversation)
  const placed = caller ?? (isUnknown(conversation.binding) ? callerOfOwner(conversation.owner!) : undefined)
  const fresh = placed && (await sessions.place(placed, before.repository))
  if (!fresh && isUnknown(conversation.binding)) {
    throw new Refusal(
      'unavailable',
      'only a running node can choose a directory for this conversation. Start it',
    )
  }
  return core.reset(
    key,
    {
      ...before,
      ...fresh,
      ...(before.workspaceHint !== undefined && { cwd: before.cwd }),
    },
    'cli',
  )
}

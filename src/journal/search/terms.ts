/**
 * What the text index holds for a task, and what a search asks of it. Each word, and each value that a list can be
 * filtered by, is one term. So the index alone answers a search with filters, however few tasks pass them.
 *
 * A term is a short hash. Both databases keep some keys of an index after their last row has gone, and no erased
 * word may be among those. Nor can a hash be mistaken for query syntax.
 */
import { hash } from 'node:crypto'
import { callerOfOwner, TASK_STATES, type Caller } from '../../../machines/vocabulary.ts'
import { nameOfAgent } from '../../common/agents.ts'
import { namesOf } from '../caller-match.ts'
import type { Schema } from '../schema.ts'
import type { TaskFilter } from '../task-filter.ts'
import { wordsOfQuery, wordsOfText } from './words.ts'

/** The limit applies to the caller's text and to the agent's separately. */
const MAX_WORDS = 20_000

export type TermQuery =
  | string
  | { readonly all: readonly TermQuery[] }
  | { readonly any: readonly TermQuery[] }

export interface TaskText {
  readonly caller?: Caller
  readonly fromCaller: string
  readonly fromAgent: string
}

/** The task's terms, with a space between them. */
export function termsOf(
  { owner, state, context_id }: Pick<Schema['tasks'], 'owner' | 'state' | 'context_id'>,
  text: TaskText,
): string {
  const founder = callerOfOwner(owner)
  const { caller = founder } = text
  const keys = new Set([
    key('state', state),
    key('context', context_id),
    key('door', founder.door),
    key('agent', nameOfAgent(founder.agent)),
    ...namesOf(founder).map((name) => key('caller', name)),
    ...displayedNamesOf(caller).map(displayedName),
    ...wordsOfText([caller.id, caller.tenant, caller.agent].join(' ')),
    ...firstWords(text.fromCaller),
    ...firstWords(text.fromAgent),
  ])
  return Array.from(keys, termOf).join(' ')
}

/** Matches the tasks that pass the filter, and that have every word of the text or a caller with that name. */
export function queryFor(text: string, filter: TaskFilter): TermQuery {
  const { states, contextId, door, agent, caller } = filter
  const words = [...new Set(wordsOfQuery(text))].map(termOf)
  const values = Object.entries({ context: contextId, door, agent, caller })
  const isAnyState = TASK_STATES.every((state) => states.includes(state))
  return {
    all: [
      { any: [termOf(displayedName(text)), ...(words.length > 0 ? [{ all: words }] : [])] },
      ...values.flatMap(([kind, value]) => (value === undefined ? [] : termOf(key(kind, value)))),
      ...(isAnyState ? [] : [{ any: states.map((state) => termOf(key('state', state))) }]),
    ],
  }
}

/** Writes the query in the syntax of a database, given its two operators. */
export function formatQuery(query: TermQuery, operators: { and: string; or: string }): string {
  if (typeof query === 'string') return query
  const [parts, operator] = 'all' in query ? [query.all, operators.and] : [query.any, operators.or]
  return `(${parts.map((part) => formatQuery(part, operators)).join(` ${operator} `)})`
}

/** The command line puts the tenant before the id. The panel puts it after, and then the agent. */
function displayedNamesOf({ door, tenant, id, agent = '' }: Caller): string[] {
  return [
    `${door} ${id || 'anonymous'}`,
    `${door} ${tenant} ${id || 'anonymous'}`,
    `${door} ${id} ${tenant}`,
    `${door} ${id} ${tenant} ${agent}`,
  ]
}

/** Only the words of a name count, so `a2a:alice` and `A2A · alice` are the same. */
function displayedName(name: string): string {
  return key('name', wordsOfQuery(name).join(' '))
}

function firstWords(text: string): Set<string> {
  const words = new Set<string>()
  for (const word of wordsOfText(text)) if (words.add(word).size === MAX_WORDS) break
  return words
}

/** No word has a space, so no word can pass for such a key. */
function key(kind: string, value: string): string {
  return `${kind} ${value}`
}

/** With 44 bits, one search in a million meets another word's term, even among ten million different words. */
function termOf(wordOrKey: string): string {
  return Number.parseInt(hash('sha256', wordOrKey).slice(0, 11), 16).toString(36)
}

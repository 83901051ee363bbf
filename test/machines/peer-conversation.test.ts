/** The stored state of a conversation with a peer. Tool calls are numbered, and `fates` says what became of each. */
import { expect, test } from 'vitest'
import {
  fateOfQuestion,
  openMessages,
  openTaskOf,
  repeatedMessage,
  withMessage,
  withOutcome,
  withoutSeen,
  withSuperseded,
  withTaskCanceled,
  type CallFate,
  type PeerConversation,
  type PeerMessage,
} from '../../machines/peer-conversation.ts'

const fates = (given: Record<number, CallFate>) => (call?: number) => given[call!] ?? 'seen'
const messageOf = (call: number, fields?: object) => ({
  messageId: `id${call}`,
  text: `text${call}`,
  hops: 1,
  call,
  taskId: `task${call}`,
  ...fields,
})
const ids = (messages: readonly PeerMessage[] = []) => messages.map(({ messageId }) => messageId)

const [first, second] = [messageOf(1), messageOf(2)]
const answer = { kind: 'answer', parts: [] } as const
const question = { taskId: 'task1', id: 'which' }

const exchange = (stored: PeerConversation, message: PeerMessage, outcome: any = answer) =>
  withOutcome(withMessage(stored, message), message, outcome)
const bothAnswered = exchange(exchange({}, first), second)
const asked = exchange({}, first, { kind: 'question', parts: [], question })

test('a message is open until its outcome arrives, with all that sending it again takes', () => {
  const sending = withMessage({ contextId: 'chat', question }, second)
  expect(openMessages(sending, fates({}))).toEqual([{ ...second, contextId: 'chat', question }])
  expect(openMessages(bothAnswered, fates({ 1: 'pending' }))).toEqual([])
})

test('a message whose result was lost is open again, and following it keeps the newer one', () => {
  const sending = withMessage(exchange({}, first), second)
  expect(ids(openMessages(sending, fates({ 1: 'lost' })))).toEqual(['id1', 'id2'])

  const following = withMessage(sending, { ...first, call: 3 })
  expect(ids(openMessages(following, fates({})))).toEqual(['id1', 'id2'])
  expect(ids(withoutSeen(following, fates({})).earlier)).toEqual(['id1'])

  const followed = withOutcome(following, { ...first, call: 3, isOpen: true }, answer)
  expect(ids(openMessages(followed, fates({})))).toEqual(['id2'])
  expect(ids(followed.earlier)).toEqual(['id1'])
})

test('a message is forgotten once the model has read its outcome', () => {
  expect(ids(withoutSeen(bothAnswered, fates({ 2: 'pending' })).earlier)).toEqual(['id2'])
})

test('the same text repeats a message only while its outcome is unread, and never within one call', () => {
  const repeated = (call: number, fate: CallFate) =>
    repeatedMessage(bothAnswered, 'text1', call, fates({ 1: fate }))?.messageId
  expect([repeated(3, 'pending'), repeated(3, 'lost')]).toEqual(['id1', 'id1'])
  expect([repeated(3, 'seen'), repeated(1, 'pending')]).toEqual([undefined, undefined])
})

test.each([
  ['pending', ['id1']],
  ['seen', []],
] as const)('a superseded message whose failure is %s leaves %j open', (fate, open) => {
  const superseded = withSuperseded(withMessage({}, first), first, 2, fates({ 1: fate }))
  expect(ids(openMessages(superseded, fates({})))).toEqual(open)
  expect(superseded.earlier).toMatchObject([{ call: 2 }])
})

test("the peer's first contextId is kept, whether a task or a bare reply named it", () => {
  const named = exchange({}, first, { ...answer, contextId: 'chat' })
  expect(named.contextId).toBe('chat')
  expect(withMessage({}, { ...first, contextId: 'chat' }).contextId).toBe('chat')
  expect(exchange(named, { ...second, contextId: 'other' }).contextId).toBe('chat')
})

test("a question stays open until the outcome of its own task's next message", () => {
  expect(fateOfQuestion(exchange(asked, second), fates({ 1: 'pending' }))).toBe('pending')
  expect(exchange(asked, second).question).toEqual(question)
  expect(exchange(asked, messageOf(2, { question })).question).toBeUndefined()
})

test('a message that needs authorization stays open', () => {
  const waiting = exchange({}, first, { kind: 'authorization', parts: [], question })
  expect(openMessages(waiting, fates({}))).toMatchObject([{ messageId: 'id1', question }])
})

test("canceling a task forgets its question and its messages, and no other task's", () => {
  const answering = withMessage(exchange(asked, second), messageOf(3, { taskId: 'task1' }))
  const canceled = withTaskCanceled(answering, 'task1')
  expect(openTaskOf(canceled)).toBeUndefined()
  expect(ids(canceled.earlier)).toEqual(['id2'])
})

import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { transition } from 'xstate'
import { emptyConversation } from '../../machines/conversation.ts'
import { decide, load } from '../../machines/conversation/decide.ts'
import { effects } from '../../machines/conversation/effects.ts'
import { conversationMachine } from '../../machines/conversation/machine.ts'
import { historyUnavailable, TURN_TIMEOUT } from '../../machines/failures.ts'
import { binding, caller, message, OUTCOMES, text as closingText } from './samples.ts'

const rules = { turnTimeoutMs: 50, inputTimeoutMs: 70, idleTtlMs: 90, maxQueuedTasksPerConversation: 3 }

/** What each type of event can carry, given the conversation and a number that no other event has. */
const payloads = {
  submit: (_, n) => [
    { task: { taskId: `t${n}`, contextId: 'c', caller, title: '', queueTimeoutMs: 30 }, message, binding },
  ],
  answer: ({ tasks }) => tasks.map(({ id }) => ({ taskId: id, message })),
  cancel: ({ tasks }) => tasks.map(({ id }) => ({ taskId: id })),
  import: () => [{ binding }],
  reset: () => [{ binding }],
  agentUnavailable: () => [{ failure: TURN_TIMEOUT }, { failure: historyUnavailable('it is gone') }],
  output: () => [{ output: closingText }],
  approvalRequested: () => [{ request: { kind: 'approval', id: 'a', toolName: 'bash' } }],
  turnEnded: () => OUTCOMES.map((outcome) => ({ end: { outcome, closingText } })),
  flushed: (_, n) => [{ length: n }],
}

test('a remembered route gives the state, facts and effects that XState gives', async () => {
  const visited = new Set()
  await fc.assert(
    fc.property(fc.array(fc.nat(), { minLength: 40, maxLength: 40 }), (choices) => {
      let ours = load(emptyConversation('key'), rules)
      for (const [n, choice] of choices.entries()) {
        const stock = conversationMachine.resolveState(ours)
        const possible = conversationMachine.events
          .flatMap((type) =>
            (payloads[type]?.(ours.context.conversation, n) ?? [{}]).map((payload) => ({
              ...payload,
              type,
              at: n,
              elapsed: n,
            })),
          )
          // Nothing happens after these, so they come late.
          .filter(({ type }) => type !== '*' && (n > 30 || !/unload|lease/i.test(type)))
          .filter(({ type }) => !/flush|settle/.test(type) || stock.matches('agent.live.settling.flushing'))
          .filter((event) => stock.can(event))
        if (possible.length === 0) break
        const event = possible[choice % possible.length]
        const [expected, actions] = transition(conversationMachine, stock, event)

        const decision = decide(ours, event)

        expect(decision.snapshot).toEqual({
          value: expected.value,
          context: { ...expected.context, unsaved: [] },
        })
        expect(decision.facts).toEqual(expected.context.unsaved)
        expect(decision.effects).toEqual(actions.map(({ type, info }) => effects[type](info)))
        visited.add(decision.snapshot.value)
        ours = decision.snapshot
      }
    }),
    { numRuns: 400, seed: 1 },
  )
  expect(visited.size).toBeGreaterThan(25)
})

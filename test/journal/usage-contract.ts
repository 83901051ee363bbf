import { expect, test } from 'vitest'
import type { Fact } from '../../machines/facts.ts'
import { DAY_MS, dayOf } from '../../machines/usage.ts'
import type { Journal } from '../../src/journal/journal.ts'
import { accepted, caller, ended, NOW, writerOf } from './contract-support.ts'

const TODAY = dayOf(NOW)
const usage = { inputTokens: 100, cacheReadTokens: 20, outputTokens: 3, reasoningTokens: 1 }
const spent = (taskId: string, by = caller): Fact => ({ type: 'usageRecorded', taskId, caller: by, usage })

export function usageContract(journal: () => Journal) {
  test("a caller's day spans its tenants and agents, and no other caller or day", async () => {
    const elsewhere = { ...caller, tenant: 'other', agent: 'writer' }
    const namesake = { ...caller, door: 'hub' as const }
    const first = writerOf(journal(), 'a')
    await first([...accepted('t1'), spent('t1'), spent('t1')])
    await first([spent('t1')], { at: NOW + DAY_MS })
    await writerOf(journal(), 'b')([...accepted('t2', { caller: elsewhere }), spent('t2', elsewhere)])
    await writerOf(journal(), 'c')([...accepted('t3', { caller: namesake }), spent('t3', namesake)])

    expect(await journal().usage.tokensOn(TODAY, caller)).toBe(369)
    expect(await journal().usage.tokensOn(TODAY + 1, caller)).toBe(123)
    expect(await journal().usage.between(TODAY, TODAY)).toMatchObject([
      { principal: 'a2a:alice', agent: '', tasks: 1, inputTokens: 200, reasoningTokens: 2 },
      { principal: 'a2a:alice', agent: 'writer', tasks: 1, ...usage },
      { principal: 'hub:alice', agent: '', tasks: 1, ...usage },
    ])
  })

  test('a repeated message counts once, and retention takes nothing away', async () => {
    const receipt = { key: 'message', digest: '', taskId: 't1' }
    await writerOf(journal(), 'a')([...accepted('t1'), spent('t1'), ended('t1')], { receipt })
    expect(await writerOf(journal(), 'b')(accepted('t2'), { receipt })).toBe('repeated')

    expect(await journal().prune('completed', NOW + 1)).toMatchObject({ removed: 1 })
    expect(await journal().usage.between(0, TODAY)).toEqual([
      { principal: 'a2a:alice', day: TODAY, agent: '', tasks: 1, ...usage },
    ])
  })
}

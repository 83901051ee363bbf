import { expect, test } from 'vitest'
import { measureRepeats } from '../bench/model-cost.ts'

test("each request to the model begins with the whole of its conversation's last one, whatever came between", async () => {
  const repeats = await measureRepeats()
  expect(new Set(repeats.map(({ conversation, across }) => `${conversation}: ${across}`)).size).toBe(3 * 7)
  expect(repeats.filter(({ share }) => share < 1)).toEqual([])
})

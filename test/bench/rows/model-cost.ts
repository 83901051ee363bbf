/** What a conversation pays its model's provider for again. */
import { atLeast, row } from '../measure.ts'
import { measureRepeats } from '../model-cost.ts'

export const rows = [
  row('dsh-model-cost', '% same', atLeast(1), async () => {
    const shares = (await measureRepeats()).map(({ share }) => 100 * share)
    return { ours: [Math.min(...shares)], baseline: [100] }
  }),
]

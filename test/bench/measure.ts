/** What a benchmark row is, and how its samples are taken. */

export interface Samples<Sample = number> {
  ours: Sample[]
  baseline: Sample[]
}

export interface Target {
  text: string
  met(ours: number, baseline: number): boolean
}

export interface Row {
  name: string
  unit: string
  isLong?: boolean
  run(): Promise<{ samples: Samples; target: Target }>
}

export const atLeast = (times: number): Target => ({
  text: `≥ ${times}×`,
  met: (ours, baseline) => ours >= times * baseline,
})
export const atMost = (times: number): Target => ({
  text: `≤ ${times}×`,
  met: (ours, baseline) => ours <= times * baseline,
})
export const within = (more: number): Target => ({
  text: `≤ baseline + ${Number(more.toPrecision(3))}`,
  met: (ours, baseline) => ours <= baseline + more,
})

/** Cost may grow as fast as the job, with a margin for noise. */
export const LINEAR = atMost(12)
/** What is stored must not matter. */
export const FLAT = atMost(2)

export function row(name: string, unit: string, target: Target, sample: () => Promise<Samples>): Row {
  return { name, unit, run: async () => ({ samples: await sample(), target }) }
}

/** Leaves rows out of the default run, which must take under 20 minutes. */
export const long = (...rows: Row[]): Row[] => rows.map((each) => ({ ...each, isLong: true }))

/** One round of each to warm up, then rounds in turn, so that a noisy spell falls on both sides. */
export async function alternate<Sample>(
  ours: () => Promise<Sample>,
  baseline: () => Promise<Sample>,
  rounds = 5,
) {
  const samples: Samples<Sample> = { ours: [], baseline: [] }
  for (let round = 0; round <= rounds; round++) {
    samples.ours.push(await ours())
    samples.baseline.push(await baseline())
  }
  return { ours: samples.ours.slice(1), baseline: samples.baseline.slice(1) }
}

export const pick = <Sample>(
  { ours, baseline }: Samples<Sample>,
  value: (sample: Sample) => number,
): Samples => ({
  ours: ours.map(value),
  baseline: baseline.map(value),
})

/** Lets several rows report on one measurement. */
export function shared<Result>(measure: () => Promise<Result>) {
  let result: Promise<Result> | undefined
  return () => (result ??= measure())
}

export async function timeMs(work: () => Promise<unknown>) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** The median of `count` values, taken one after another. */
export async function p50(count: number, value: () => Promise<number>) {
  const values = []
  while (values.length < count) values.push(await value())
  return median(values)
}

export const p50Ms = (count: number, work: () => Promise<unknown>) => p50(count, () => timeMs(work))

/** Does the work `count` times over `lanes` lanes, and resolves to how many that makes a second. The time includes `finish`. */
export async function rate(
  count: number,
  lanes: number,
  work: (lane: number) => Promise<unknown>,
  finish?: () => unknown,
) {
  let left = count
  const lane = async (_: unknown, index: number) => {
    while (left-- > 0) await work(index)
  }
  return (1000 * count) / (await timeMs(() => Promise.all(Array.from({ length: lanes }, lane)).then(finish)))
}

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[Math.floor((sorted.length - 1) / 2)]! + sorted[Math.floor(sorted.length / 2)]!) / 2
}

/** Half the range, as a share of the median. */
export const spread = (values: number[]) => (Math.max(...values) - Math.min(...values)) / 2 / median(values)

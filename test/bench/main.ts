/**
 * `npm run bench [-- --json] [--long] [name...]`: runs each row beside its baseline. A name selects the rows that contain
 * it. Without names, the long rows run only with `--long`.
 */
import { parseArgs } from 'node:util'
import { median, spread, type Row } from './measure.ts'
import { rows as bystander } from './rows/bystander.ts'
import { rows as dsh } from './rows/dsh.ts'
import { rows as dshStored } from './rows/dsh-stored.ts'
import { rows as dshStreams } from './rows/dsh-streams.ts'
import { rows as interfaces } from './rows/interfaces.ts'
import { rows as lifecycle } from './rows/lifecycle.ts'
import { rows as modelCost } from './rows/model-cost.ts'
import { rows as operator } from './rows/operator.ts'
import { rows as options } from './rows/options.ts'
import { rows as replicas } from './rows/replicas.ts'
import { rows as sandbox } from './rows/sandbox.ts'
import { rows as sends } from './rows/sends.ts'
import { rows as stored } from './rows/stored.ts'
import { rows as streams } from './rows/streams.ts'
import { rows as workspaces } from './rows/workspaces.ts'

const ROWS: Row[] = [
  ...sends,
  ...streams,
  ...dsh,
  ...dshStored,
  ...dshStreams,
  ...modelCost,
  ...bystander,
  ...sandbox,
  ...stored,
  ...interfaces,
  ...operator,
  ...lifecycle,
  ...options,
  ...workspaces,
  ...replicas,
]

const { values, positionals } = parseArgs({
  options: { json: { type: 'boolean' }, long: { type: 'boolean' } },
  allowPositionals: true,
})
const unknown = positionals.find((part) => !ROWS.some(({ name }) => name.includes(part)))
if (unknown) {
  console.error(
    `No row is named like "${unknown}". The rows are:\n${ROWS.map(({ name }) => name).join('\n')}`,
  )
  process.exit(2)
}

const round = (value: number) => Number(value.toPrecision(3))
const cell = (samples: number[]) =>
  `${round(median(samples))}${samples.length > 1 ? ` ±${Math.round(100 * spread(samples))}%` : ''}`
const line = (cells: string[]) =>
  console.log(cells.map((text, column) => text.padEnd([34, 9, 16, 16, 8, 22, 5, 0][column]!)).join(''))

if (!values.json) line(['row', 'unit', 'ours', 'baseline', 'ratio', 'must reach', 'met', 'took'])
const results = []
const isChosen = ({ name, isLong }: Row) =>
  positionals.length > 0 ? positionals.some((part) => name.includes(part)) : values.long || !isLong
for (const row of ROWS.filter(isChosen)) {
  const startMs = performance.now()
  const { samples, target } = await row.run()
  const ours = median(samples.ours)
  const baseline = median(samples.baseline)
  const result = { name: row.name, ours, baseline, ratio: ours / baseline, met: target.met(ours, baseline) }
  results.push(result)
  if (values.json) continue
  const verdict = result.met ? 'yes' : 'NO'
  line([
    row.name,
    row.unit,
    cell(samples.ours),
    cell(samples.baseline),
    `${round(result.ratio)}`,
    target.text,
    verdict,
    `${Math.round((performance.now() - startMs) / 1000)} s`,
  ])
}
if (values.json) console.log(JSON.stringify(results, null, 2))

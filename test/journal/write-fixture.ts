/**
 * `npm run fixture` stores a small journal in the current format, and what it reads as. The real runtime
 * and doors write it. Run it when adding a format; the files of a released format never change.
 */
import { writeFileSync } from 'node:fs'
import { FORMAT } from '../../src/journal/migrations.ts'
import { markAsOriginal } from '../../src/journal/restored.ts'
import { ordinaryTables } from '../../src/journal/sqlite/file.ts'
import { Run } from '../races/simulation/run.ts'
import { database } from '../races/simulation/store.ts'
import { contentsOf } from './fixture.ts'

const MOVES = [
  ['send to a', 'a1 writes', 'wait', 'a1 uses a tool', 'a1 completes', 'reset a'],
  ['send to a', 'a2 asks for approval', 'say yes to a2', 'a2 fails'],
  ['send to n', 'cancel n1', 'n1 stops'],
  ['send to h', 'h1 completes', 'send to e', 'link drops', 'e1 completes'],
  // Left open: a question with a task behind it, and a turn under way with a task behind it.
  ['send to b', 'b1 asks a question', 'send to b'],
  ['send to c', 'c1 completes', 'send to c', 'send to c'],
].flat()

const run = await Run.start({ slow: [], hub: true })
for (const move of MOVES)
  await (run.makeNamed(move) ?? Promise.reject(new Error(`"${move}" is not possible`)))
const { node, store, keyOf } = run.world
await node.runtime.importBinding('imported', { sessionId: 'older', cwd: '/work', presetId: 'standard' })

await store.truth.search.indexBatch()
await database.commit([markAsOriginal(database)])

const query = (sql: string) => database.read({ sql, parameters: [] })
const literal = (value: unknown) =>
  typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value)
// FTS5 makes its own tables, and the triggers fill them.
const schema = await query(`select sql from sqlite_schema
  where sql is not null and name not in (select name from pragma_table_list where type = 'shadow')`)
const lines = [
  ...schema.map(({ sql }) => sql),
  `insert into search_index (search_index, rank) values ('secure-delete', 1)`,
  `insert into "journal" values ('fixture', ${FORMAT})`,
]
for (const name of ordinaryTables(database.connection)) {
  for (const row of await query(`select * from "${name}"`)) {
    lines.push(`insert into "${name}" values (${Object.values(row).map(literal).join(', ')})`)
  }
}

const receipts = (await query('select key from receipts')).map(({ key }) => key)
const keys = {
  tasks: Object.fromEntries(store.taskIds),
  conversations: [...keyOf.values(), 'imported'],
  receipts,
}
const file = (extension: string) => new URL(`fixtures/format-${FORMAT}.${extension}`, import.meta.url)
writeFileSync(file('sql'), lines.map((line) => `${line};\n`).join(''))
writeFileSync(file('json'), JSON.stringify({ keys, contents: await contentsOf(store.truth, keys) }))

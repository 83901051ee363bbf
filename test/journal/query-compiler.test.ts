import { constants, DatabaseSync, type SQLInputValue } from 'node:sqlite'
import { createQueryId, sql } from 'kysely'
import { expect, test } from 'vitest'
import { PlanOnceCompiler } from '../../src/journal/sqlite/query-compiler.ts'

test('an ordered read with bound values is compiled once, and goes by its index', () => {
  using database = new DatabaseSync(':memory:')
  database.exec('create table facts (subject text, seq bigint, primary key (subject, seq))')
  database.exec("insert into facts values ('a', 1), ('a', 2), ('a', 3), ('b', 2)")
  const read = sql`select seq from facts where subject = ${'a'} and seq > ${1} order by seq limit ${1}`
  const query = new PlanOnceCompiler().compileQuery(read.toOperationNode(), createQueryId())
  const parameters = query.parameters as SQLInputValue[]
  const plan = database.prepare(`explain query plan ${query.sql}`).all(...parameters)
  expect(plan).toMatchObject([{ detail: expect.stringContaining('(subject=? AND seq>?)') }])

  // SQLite consults the authorizer only while it compiles.
  let consultations = 0
  database.setAuthorizer(() => (consultations++, constants.SQLITE_OK))
  const statement = database.prepare(query.sql)
  const afterCompiling = consultations
  expect([statement.all(...parameters), statement.all(...parameters)]).toEqual([[{ seq: 2 }], [{ seq: 2 }]])
  expect(consultations).toBe(afterCompiling)
})

/** Which schemas are taken and what satisfies them, with the real checker and no agent. */
import { createServer } from 'node:http'
import { expect, test } from 'vitest'
import { Secrets } from '../../src/common/secrets.ts'
import { closeNow, listenOnLoopback } from '../../src/demo/loopback.ts'
import { admitSchema, expectedOutput } from '../../src/runtime/output/schema.ts'
import { cleanUp } from '../support/cleanup.ts'
import { childRunning } from '../support/processes.ts'

const callerOf = (id: string) =>
  ({ door: 'a2a', tenant: '', authenticated: true, id, access: 'full' }) as const
const admit = (schema: any, id = 'ci') => admitSchema(schema, callerOf(id), 'the schema')
const check = (schema: any, value: any, id = 'ci') =>
  expectedOutput(schema, callerOf(id), new Secrets(['12345678'])).check(value)
const nested = (depth: number): object => (depth === 1 ? {} : { not: nested(depth - 1) })

/** Each definition refers to the next twice, so checking anything takes 2^40 steps. */
const doubling = (last: object) => ({
  $ref: '#/$defs/0',
  $defs: Object.fromEntries(
    Array.from({ length: 41 }, (_, index) => {
      const next = { $ref: `#/$defs/${index + 1}` }
      return [index, index === 40 ? last : { allOf: [next, next] }]
    }),
  ),
})

test.each([
  [{ type: 'string', pattern: '^\\p{Lu}', minLength: 2 }, 'Éa', 'éa'],
  [{ type: 'string', format: 'date' }, '2026-02-28', '2026-02-30'],
  [{ multipleOf: 0.01, 'x-unit': 'euro', format: 'unknown' }, 19.99, 19.995],
  [{ required: ['constructor'] }, { constructor: 1 }, {}],
  [{ type: 'array', items: { $ref: '#' } }, [[[]], []], [[1]]],
  [{ allOf: [{ properties: { a: true } }], unevaluatedProperties: false }, { a: 1 }, { b: 1 }],
  [{ prefixItems: [{ type: 'null' }] }, [null], [0]],
  [{ $schema: 'http://json-schema.org/draft-07/schema#', items: [{ type: 'null' }] }, [null], [0]],
  [
    { $schema: 'https://json-schema.org/draft/2019-09/schema', dependentRequired: { a: ['b'] } },
    {},
    { a: 1 },
  ],
])('%j takes %j and not %j', async (schema, good, bad) => {
  await admit(schema)
  expect(await check(schema, good)).toEqual({ json: JSON.stringify(good) })
  expect(await check(schema, bad)).toEqual({ problems: [expect.stringContaining('must')] })
})

test.each([
  ['text', '{}', /as an object/],
  ['one that nothing satisfies', false, /as an object/],
  ['a misspelt type', { type: 'strnig' }, /schema is invalid.*type/],
  ['a bad pattern', { pattern: '(' }, /Invalid regular expression/],
  ['an old draft', { $schema: 'http://json-schema.org/draft-04/schema#' }, /must name draft/],
  ['a validator that would always say yes', { $async: true, type: 'null' }, /\$async/],
  ['a large one', { description: 'x'.repeat(33_000) }, /at most 32768 bytes/],
  ['a deep one', nested(33), /at most 32 levels/],
  ['a loop', { $ref: '#/$defs/a', $defs: { a: { allOf: [{ $ref: '#' }] } } }, /form a loop/],
  ['references that multiply', doubling({ minimum: 0 }), /too much time or memory/],
  ['errors that multiply', doubling({ type: 'string' }), /too much time or memory/],
])('%s is refused', (_, schema, reason) => expect(admit(schema)).rejects.toThrow(reason))

test("a $ref is not fetched, nor found in another caller's schema", async () => {
  const requests: unknown[] = []
  const server = createServer(({ url }, response) => response.end(requests.push(url) && '{}'))
  const $id = `http://127.0.0.1:${await listenOnLoopback(server)}/schema`
  cleanUp(() => closeNow(server))
  await admit({ $id, type: 'string' }, 'other')
  await expect(admit({ $ref: $id })).rejects.toThrow(/none is fetched/)
  expect(requests).toEqual([])
})

test("patterns that never end are stopped, and hold up another caller's check by one of them", async () => {
  const order: string[] = []
  const costly = [1, 2, 3].map(() =>
    check({ pattern: '^(a+)+$' }, `${'a'.repeat(60)}!`).finally(() => order.push('costly')),
  )
  await check({ type: 'number' }, 1, 'other').finally(() => order.push('cheap'))
  for (const verdict of await Promise.all(costly)) expect(JSON.stringify(verdict)).toContain('too much time')
  expect(order).toEqual(['costly', 'cheap', 'costly', 'costly'])
})

test('a check outlasts the process that was making it', async () => {
  await admit({})
  const own = childRunning(process.pid, 'checker-process')
  const verdict = check({ type: 'number' }, 1)
  process.kill(own, 'SIGKILL')
  expect(await verdict).toEqual({ json: '1' })
})

test('a value is judged as it will be stored', async () => {
  expect(await check(true, ['12345678'])).toEqual({ json: '["[redacted]"]' })
  expect(await check({ pattern: '^\\d+$' }, '12345678')).toHaveProperty('problems')
  expect(await check(true, 12_345_678)).toHaveProperty('problems')
  expect(await check({ type: 'number' }, JSON.parse('1e999'))).toHaveProperty('problems')
  expect(await check(true, nested(33))).toHaveProperty('problems')
})

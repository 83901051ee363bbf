import { expect, test } from 'vitest'
import * as failures from '../../machines/failures.ts'
import { FAILURE_CODES } from '../../src/operator/metric-labels.ts'

test('every code with which a running node ends a task has a series that starts at zero', () => {
  const codes = Object.values(failures).flatMap(
    (failure: any) => (typeof failure === 'function' ? failure([]) : failure).code ?? [],
  )
  // `restore` gives this one, to a journal that no node has open.
  expect(codes.filter((code) => !FAILURE_CODES.includes(code))).toEqual(['NODE_RESTORED'])
})

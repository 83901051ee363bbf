import { expect, test } from 'vitest'
import { createLog } from '../../src/operator/log.ts'
import { Lifetime } from '../../src/common/lifetime.ts'
import { Secrets } from '../../src/common/secrets.ts'

test('parts stop in reverse order, once each, even after one that throws and one that hangs', async () => {
  const log = createLog({ secrets: new Secrets(), bufferSize: 10, write() {} })
  const lifetime = new Lifetime(log, 200)
  const closed = []
  const part = (name, outcome?) => ({ close: () => (closed.push(name), outcome?.()) })
  const early = new AbortController()
  lifetime.own('store', part('store'))
  lifetime.own('runtime', part('runtime'), early.signal)
  lifetime.own(
    'hanging',
    part('hanging', () => new Promise(() => {})),
  )
  lifetime.own(
    'throwing',
    part('throwing', () => Promise.reject(new Error('broken'))),
  )

  early.abort()
  await lifetime.close()
  expect(closed).toEqual(['runtime', 'throwing', 'hanging', 'store'])
  expect(log.recent().map(({ fields }) => fields.error)).toEqual(['broken', 'it ran out of time'])
})

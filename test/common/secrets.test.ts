import { buffer } from 'node:stream/consumers'
import { Readable } from 'node:stream'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Secrets } from '../../src/common/secrets.ts'

const VALUES = ['aaaabbbb', 'aaaabbbb-and.more', 'bbbb令牌令牌aaaa']

test('a secret is masked wherever the JSON of a value would hold it', () => {
  const secrets = new Secrets(['two\n"lines"', 'aaaabbbb'])
  const clean = { list: [1, null, { text: 'aaaa' }], when: new Date(0) }
  expect(secrets.maskAll(clean)).toBe(clean)
  expect(secrets.maskAll([{ deep: ['a two\n"lines" b'] }])).toEqual([{ deep: ['a [redacted] b'] }])
  expect(secrets.maskAll({ aaaabbbb: 1 })).toEqual({ '[redacted]': 1 })
  expect(secrets.maskAll({ url: new URL('http://host/aaaabbbb') })).toEqual({ url: 'http://host/[redacted]' })
})

test('a file is masked alike wherever it is cut into pieces', async () => {
  const secrets = new Secrets(VALUES)
  const words = fc.array(fc.constantFrom(...VALUES, 'aaaa', 'bbbb', '-and', '令牌', ' '), { maxLength: 20 })
  await fc.assert(
    fc.asyncProperty(words, fc.integer({ min: 1, max: 40 }), async (some, size) => {
      const bytes = Buffer.from(some.join(''))
      const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
        bytes.subarray(index * size, (index + 1) * size),
      )
      const masked = await buffer(secrets.maskStream(Readable.from(pieces)))
      expect({ raw: masked.toString('base64') }).toEqual(secrets.maskFile({ raw: bytes.toString('base64') }))
      for (const secret of VALUES) expect(masked.includes(secret)).toBe(false)
    }),
  )
})

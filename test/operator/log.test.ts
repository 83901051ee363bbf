import { expect, test } from 'vitest'
import { createLog } from '../../src/operator/log.ts'
import { Secrets } from '../../src/common/secrets.ts'

function logInto(lines) {
  return createLog({
    secrets: new Secrets(['the-node-key']),
    bufferSize: 3,
    write: (line) => lines.push(line),
  })
}

test('an entry is one line of JSON, with secrets masked there and in the ring', () => {
  const lines = []
  const log = logInto(lines)
  log.warn('refused the-node-key\nforged line', { nested: { url: 'wss://hub?access_token=the-node-key' } })
  const masked = {
    level: 'warn',
    message: 'refused [redacted]\nforged line',
    fields: { nested: { url: 'wss://hub?access_token=[redacted]' } },
  }
  expect(
    lines
      .join('\n')
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([masked])
  expect(log.recent()).toMatchObject([masked])
})

test('the ring keeps the latest entries, oldest first', () => {
  const log = logInto([])
  for (const message of ['a', 'b']) log.info(message)
  expect(log.recent().map(({ message }) => message)).toEqual(['a', 'b'])
  for (const message of ['c', 'd', 'e']) log.info(message)
  expect(log.recent().map(({ seq, message }) => seq + message)).toEqual(['3c', '4d', '5e'])
})

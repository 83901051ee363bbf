import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { eventFormat } from '../../src/doors/hub/reports/events.ts'
import { payloadFormat } from '../../src/doors/hub/reports/payloads.ts'

const text = fc
  .tuple(
    fc.string({
      unit: fc.oneof(
        fc.constantFrom('"', '\\', '\n', '\0', 'a'),
        fc.string({ unit: 'binary', maxLength: 1 }),
      ),
    }),
    fc.nat(1500),
  )
  .map(([unit, times]) => unit.repeat(times))

/** As SignalR frames it, late in a long-lived connection. */
const bytesOnTheWire = ({ method, argument }: any) =>
  Buffer.byteLength(
    JSON.stringify({ target: method, arguments: [argument], invocationId: '9999999999', type: 1 }),
  ) + 1

test('whatever the answer and the limit, each message fits, and together they hold all of it', async () => {
  const limit = fc.integer({ min: 2048, max: 9000 })
  await fc.assert(
    fc.property(text, text, limit, fc.boolean(), (answer, reason, maxMessageBytes, hasFailed) => {
      const task: any = {
        artifacts: [],
        id: 'id',
        alias: '任'.repeat(100),
        contextId: 'context',
        origin: { source: 'a2a', correlationId: 'correlation' },
        history: [],
        state: hasFailed ? 'failed' : 'completed',
        failure: hasFailed ? { code: 'CODE', message: reason } : undefined,
        statusAt: 0,
        answer,
      }
      const notice = { task, id: 'id:end', maxMessageBytes, slotLimit: 4 }
      const reports = eventFormat.ended(notice)
      for (const report of [...reports, ...payloadFormat.ended(notice)]) {
        expect(bytesOnTheWire(report.body)).toBeLessThanOrEqual(maxMessageBytes)
      }
      const data: any[] = reports.map(({ body }) => body.argument!.data)
      const pieces = data.flatMap(({ artifact }) => artifact?.parts[0].text ?? [])
      expect(pieces.every((piece) => piece.isWellFormed())).toBe(true)
      expect(data.at(-1).truncated ? pieces.join('') : (data.at(-1).finalResponse ?? '')).toBe(answer)
    }),
  )
})

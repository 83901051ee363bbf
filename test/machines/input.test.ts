import { expect, test } from 'vitest'
import { describeRequest, grantsApproval } from '../../machines/input.ts'

const grants = (...parts) =>
  grantsApproval({
    messageId: 'm',
    parts: parts.map((part) => (typeof part === 'string' ? { text: part } : part)),
  })

test.each(['y', 'yes', ' Yes.\n', 'YES!', 'approve', 'Approved', 'allow', '是', '同意。', 'ｙｅｓ'])(
  '%j grants an approval',
  (text) => expect(grants(text)).toBe(true),
)

test.each(['', 'no', 'yes?', 'yes, but not that', 'do not approve', 'yesterday', '不同意'])(
  '%j does not',
  (text) => expect(grants(text)).toBe(false),
)

test('data grants only with approved: true, and only if nothing beside it says otherwise', () => {
  expect(grants({ data: { approved: true } })).toBe(true)
  expect(grants('yes', { data: { note: 1 } }, { data: null }, { data: 'approved' }, { url: 'x' })).toBe(true)
  expect(grants({ data: { approved: 'true' } })).toBe(false)
  expect(grants({ data: { note: 1 } })).toBe(false)
  expect(grants('no', { data: { approved: true } })).toBe(false)
  expect(grants('yes', { data: { approved: false } })).toBe(false)
})

test('a request is put into words with its choices or its reason', () => {
  const questions = [
    {
      id: '1',
      question: 'Which colour?',
      options: [{ label: 'red', description: 'warm' }, { label: 'blue' }],
    },
    { id: '2', question: 'Why?' },
  ]
  expect(describeRequest({ kind: 'question', id: 'q', questions })).toBe(
    'Which colour?\n- red: warm\n- blue\n\nWhy?',
  )
  const approval = { kind: 'approval', id: 'a', toolName: 'bash' } as const
  expect(describeRequest(approval)).toMatch(/to run bash\nAnswer "yes"/)
  expect(describeRequest({ ...approval, reason: 'to install' })).toContain('to run bash: to install\n')
})

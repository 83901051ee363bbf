import { expect, test } from 'vitest'
import { describeRequest, readApproval } from '../../machines/input.ts'

const read = (...parts) =>
  readApproval({
    messageId: 'm',
    parts: parts.map((part) => (typeof part === 'string' ? { text: part } : part)),
  })

const examples = (...lines: string[]) => lines.flatMap((line) => line.split(' | '))

test.each(
  examples(
    'y |  Yes.\n | YES! | ｙｅｓ | "yes" | ok | OK, thanks | yes please | Sure, go ahead. | I approve | 👍🏽',
    'Please do | That’s fine | No problem | Looks good to me | Yes, allow it once. | go ahead and run it',
    '是 | 同意。 | 好的 | 好的好的 | 可以的 | 嗯，好 | 好的，请继续执行 | 没问题！ | 我同意 | ok好的 | 沒問題',
    'yes, do that | Yes, go ahead with it | 可以啊 | 是啊 | 没有问题',
  ),
)('%j is a yes', (text) => expect(read(text)).toEqual({ kind: 'yes' }))

test.each(
  examples(
    "n | No. | nope | No, thanks | not ok | do not approve | Please don't | Don’t do it! | absolutely not",
    'deny | I refuse | cancel that | not now | 不 | 否 | 不行 | 不同意 | 不可以 | 不要执行 | 算了 | 不用了，谢谢',
    "No, don't do it | No. Do not proceed. | no, not ok | 不，不要执行 | 不行，不可以 | 不不不 | 不要不要",
  ),
)('%j is a plain no', (text) => expect(read(text)).toEqual({ kind: 'no', words: '' }))

test.each(
  examples(
    "No, use the staging folder instead | no use staging | Don't touch production | No, continue with the copy",
    'No. Why would you need that? | No—too risky | 不，用 staging 目录 | 不要删除那个文件 | 不行，先备份 | 别动生产环境',
  ),
)('%j is a no whose words are kept', (text) => expect(read(text)).toEqual({ kind: 'no', words: text }))

test.each(
  examples(
    ' | thanks | yes? | ok... | yes, but not that | yes if it is safe | ok, use staging instead | yesterday',
    'yeah right | yeah, no | yes/no | !yes | ~~yes~~ | is it ok | is that fine | go away | What does it do?',
    "no? | n/a | nothing | no idea | not sure | I don't know | don't stop | no, go ahead | maybe | ok, stop",
    '好吗 | 可以吗？ | 好不好 | 可以不 | 是否 | 好的，但是先备份 | 行了 | 对不起 | 好像不行 | 是吧 | 嗯 | 你好 | 你确定',
    '不行吗 | 不错 | 不知道 | 不确定 | 不好意思 | 不要紧 | 不要停 | 别的呢 | 否则 | 不是不行',
    "no, don't stop | don't run it, continue | no, don't not run it | 不要不执行",
  ),
)('%j is unclear', (text) => expect(read(text)).toEqual({ kind: 'unclear' }))

test('a long text is never a yes, and its end is not lost on a no', () => {
  expect(read(`${'yes '.repeat(100_000)}but no`).kind).toBe('unclear')
  const words = `${'no '.repeat(100_000)}use staging`
  expect(read(words)).toEqual({ kind: 'no', words })
})

test('data decides by its `approved`, unless a part beside it says otherwise', () => {
  expect(read({ data: { approved: true } }).kind).toBe('yes')
  expect(read('yes', { data: { note: 1 } }, { data: null }, { data: 'no' }, { url: 'x' }).kind).toBe('yes')
  expect(read({ data: { approved: false } })).toEqual({ kind: 'no', words: '' })
  expect(read('Use staging', { data: { approved: false } })).toEqual({ kind: 'no', words: 'Use staging' })
  expect(read({ data: { approved: 'true' } }).kind).toBe('unclear')
  expect(read({ data: { note: 1 } }).kind).toBe('unclear')
  expect(read('no', { data: { approved: true } }).kind).toBe('unclear')
  expect(read('only in staging', { data: { approved: true } }).kind).toBe('unclear')
  expect(read('yes', { data: { approved: false } }).kind).toBe('unclear')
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
    '1. Which colour?\n- red: warm\n- blue\n\n2. Why?',
  )
  const approval = { kind: 'approval', id: 'a', toolName: 'bash' } as const
  expect(describeRequest(approval)).toMatch(/to run bash\nAnswer "yes"/)
  expect(describeRequest({ ...approval, reason: 'to install' })).toContain('to run bash: to install\n')
})

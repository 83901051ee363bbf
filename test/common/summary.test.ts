import { expect, test } from 'vitest'
import { summarise, summariseLines } from '../../src/common/summary.ts'

test.each([
  ['git clone https://ann:hunter2@example.com/a.git', 'git clone https://[redacted]@example.com/a.git'],
  ['curl -H "Authorization: Basic YW5u" example.com', 'curl -H "Authorization: [redacted]" example.com'],
  [
    "curl -H 'X-Api-Key: abc' -u ann:hunter2 example.com",
    "curl -H 'X-Api-Key: [redacted]' -u ann:[redacted] example.com",
  ],
  ['NPM_TOKEN="a b" PGPASSWORD=c npm ci', 'NPM_TOKEN=[redacted] PGPASSWORD=[redacted] npm ci'],
  ['login --password hunter2 --api-key=abc', 'login --password [redacted] --api-key=[redacted]'],
  ['curl "example.com/?token=abc&page=2"', 'curl "example.com/?token=[redacted]&page=2"'],
  ['echo \'{"secret": "abc"}\'', 'echo \'{"secret": [redacted]}\''],
  ['grep -r token src/keys.ts', 'grep -r token src/keys.ts'],
  ['one\n\ttwo \u001B[2J', 'one two [2J'],
])('%j is summarised as %j', (text, summary) => {
  expect(summarise(text)).toBe(summary)
})

test('a long text is cut between characters, after it has been masked', () => {
  expect(summarise('😀'.repeat(5000))).toBe(`${'😀'.repeat(159)}…`)
  expect(summarise(`${'a'.repeat(140)} https://ann:hunter2hunter2@example.com`)).not.toContain('hunter')
})

test('a script keeps its lines, and a credential is masked across a line break', () => {
  expect(summariseLines('cd app\n  deploy \\\n--token\nabc')).toBe('cd app\ndeploy \\\n--token\n[redacted]')
})

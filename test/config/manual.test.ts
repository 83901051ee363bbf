import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { PAGE, withSettings } from '../../scripts/settings-table.ts'
import { HOST_PINS } from '../../src/cli/start/host.ts'
import { VARIABLES } from '../../src/config/overrides.ts'

const page = readFileSync(PAGE, 'utf8')

test('the tables in docs/configuration.md are those of the schema; `npm run docs` rewrites them', () => {
  expect(page).toBe(withSettings(page))
})

test('the manual names every environment variable', () => {
  for (const { name } of VARIABLES) expect(page).toContain(`\`${name}\``)
})

test('docs/install.md gives the versions that dsh is pinned to', () => {
  const manual = readFileSync(new URL('install.md', PAGE), 'utf8')
  for (const [name, version] of Object.entries(HOST_PINS)) {
    if (!name.startsWith('@deepseek-ai/dsh-'))
      expect(manual).toMatch(new RegExp(`\`${name}\`[ |]+${version}`))
  }
})

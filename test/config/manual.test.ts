import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { PAGE, withSettings } from '../../scripts/settings-table.ts'
import { VARIABLES } from '../../src/config/overrides.ts'

const page = readFileSync(PAGE, 'utf8')

test('the tables in docs/configuration.md are those of the schema; `npm run docs` rewrites them', () => {
  expect(page).toBe(withSettings(page))
})

test('the manual names every environment variable', () => {
  for (const { name } of VARIABLES) expect(page).toContain(`\`${name}\``)
})

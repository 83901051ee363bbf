import { basename } from 'node:path'
import { defineConfig, type OxlintOverride } from 'oxlint'

const CORE = ['common', 'journal', 'runtime']

/** Imports run one way. Beside `machines/` and itself, each folder of `src/` may import only these. */
const MAY_IMPORT: Record<string, string[]> = {
  common: [],
  journal: ['common'],
  runtime: ['common', 'journal'],
  config: ['common'],
  demo: ['common', 'config'],
  'doors/a2a': ['common', 'runtime'],
  'doors/hub': ['common', 'runtime'],
  peers: CORE,
  tracing: ['common', 'runtime'],
  workspaces: ['common'],
  harness: [...CORE, 'config', 'workspaces'],
  operator: [...CORE, 'config', 'workspaces'],
  panel: ['common', 'runtime', 'operator'],
  cli: [...CORE, 'config', 'demo', 'harness', 'operator', 'workspaces'],
}

/** With `src/index.ts`, the only ones that may import dsh's packages. */
const KNOW_DSH = ['harness', 'panel']

/** The plugin's entry, the tests and the scripts import the folders, and not the other way round. */
const NEVER = ['../**/index.ts', '../**/test/**', '../**/scripts/**']

const restrict = (files: string, patterns: { group: string[]; message: string }[]): OxlintOverride => ({
  files: [files],
  rules: { 'no-restricted-imports': ['error', { patterns }] },
})

function layer([folder, allowed]: [string, string[]]): OxlintOverride {
  const others = Object.keys(MAY_IMPORT).filter((other) => other !== folder && !allowed.includes(other))
  const group = [
    ...others.map((other) => `../**/${basename(other)}/**`),
    ...NEVER,
    ...(KNOW_DSH.includes(folder) ? [] : ['@deepseek-ai/**']),
  ]
  const message = `Imports run one way: src/${folder} may import only ${['machines', ...allowed].join(', ')}.`
  return restrict(`src/${folder}/**`, [{ group, message }])
}

export default defineConfig({
  plugins: ['typescript', 'import', 'oxc', 'unicorn'],
  categories: { correctness: 'error' },
  rules: {
    'import/no-cycle': ['error', { ignoreTypes: false }],
    'max-lines': ['error', { max: 300, skipBlankLines: true, skipComments: true }],
    'max-lines-per-function': ['error', { max: 60, skipBlankLines: true, skipComments: true }],
    'no-empty': 'error',
    'no-unused-vars': [
      'error',
      { ignoreRestSiblings: true, argsIgnorePattern: '^_', varsIgnorePattern: '^_' },
    ],
    'typescript/no-explicit-any': 'error',
    'typescript/no-floating-promises': 'error',
    'typescript/no-misused-promises': 'error',
    'typescript/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
  },
  overrides: [
    // A new folder imports nothing of its neighbours until it has a line in the table.
    restrict('src/*/**', [
      { group: ['../**', '@deepseek-ai/**'], message: 'Add this folder to MAY_IMPORT.' },
    ]),
    ...Object.entries(MAY_IMPORT).map(layer),
    restrict('machines/**', [
      {
        group: ['**', '!xstate', '!./*', '!../*.ts'],
        message: 'Machines are pure: they import xstate and their own folder only.',
      },
    ]),
    {
      files: ['machines/**'],
      rules: {
        'max-lines': 'off',
        'max-lines-per-function': 'off',
        'no-restricted-globals': [
          'error',
          'Date',
          'performance',
          'process',
          'crypto',
          'fetch',
          'setTimeout',
          'setInterval',
        ],
      },
    },
    {
      files: ['test/**'],
      rules: {
        'max-lines': 'off',
        'max-lines-per-function': 'off',
        'typescript/no-base-to-string': 'off',
        'typescript/no-explicit-any': 'off',
        'typescript/restrict-template-expressions': 'off',
        'typescript/unbound-method': 'off',
      },
    },
  ],
})

/** Bundles the panel's browser half into the one script that dsh's page loads. */
import { defineConfig } from 'tsdown'
import manifest from './package.json' with { type: 'json' }
import { charts } from './scripts/machines/chart.ts'

export default defineConfig({
  entry: { client: 'src/panel/client/index.ts' },
  tsconfig: 'src/panel/client/tsconfig.json',
  outDir: 'lib',
  clean: false,
  dts: false,
  target: 'es2023',
  format: 'cjs',
  css: false,
  loader: { '.css': 'text' },
  define: { CHARTS: JSON.stringify(charts) },
  // The page supplies these, through the `require` that it gives the factory.
  deps: { neverBundle: [/^react($|\/)/, /^@deepseek-ai\//] },
  banner: `globalThis.__ModuleLoader__.load({ id: '${manifest.name}', factory(require) { const exports = {};`,
  footer: 'return exports } })',
})

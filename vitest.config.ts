import { defaultExclude, defineConfig } from 'vitest/config'

const FULL = 'test/**/*.full.test.ts'

/** These run a second time, on PostgreSQL replicas beside the ASP.NET hub. See `test/panel/deployment.ts`. */
const PANEL = 'test/panel/{answering,hub,overview,search,task-view,tasks}.full.test.ts'

export default defineConfig({
  test: {
    // Most of a test's time goes to waiting for another process, so two cores keep three files busy.
    maxWorkers: 3,
    testTimeout: 60_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    projects: [
      {
        extends: true,
        test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: [...defaultExclude, FULL] },
      },
      { extends: true, test: { name: 'full', include: [FULL], testTimeout: 600_000 } },
      {
        extends: true,
        test: { name: 'replicas', include: [PANEL], testTimeout: 600_000, provide: { onReplicas: true } },
      },
    ],
  },
})

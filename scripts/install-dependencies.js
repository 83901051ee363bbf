// Lets `npm start` and `npm test` work on a fresh clone. Plain JavaScript, because it runs on the system's
// Node, which may be as old as 20; the Node that runs everything else is one of the packages it installs.
import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'

const packagesIn = (lockfile) =>
  existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, 'utf8')).packages : {}

// npm writes this file last, so an interrupted install counts as none.
const installed = packagesIn('node_modules/.package-lock.json')
const isCurrent = Object.entries(packagesIn('package-lock.json')).every(
  ([path, { version, optional, devOptional }]) =>
    path === '' || optional || devOptional || installed[path]?.version === version,
)

if (!isCurrent) {
  console.log('Installing dependencies, including dsh and Node 24. This takes about a minute, once.')
  const { status } = spawnSync('npm ci --include=dev --no-audit --no-fund --loglevel=error', {
    stdio: 'inherit',
    shell: true,
  })
  process.exitCode = status ?? 1
}

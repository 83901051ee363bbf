/** Installs the clients beside this file, on the first run of the tests that drive them. */
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

/** The project's own script, which installs from the lockfile of the directory that it runs in. */
const SCRIPT = '../../scripts/install-dependencies.js'

export async function installClients() {
  await promisify(execFile)(process.execPath, [SCRIPT], { cwd: import.meta.dirname })
}

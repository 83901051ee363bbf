import { CLI, NODE_COMPILE_CACHE, runProgram } from '../support/program.ts'

/** The built command, left running. Its standard input ends after `input`, or with `null` stays open. */
export function spawnCli({ home }, args, env = {}, input: string | Uint8Array | null = '') {
  const program = runProgram(process.execPath, [CLI, ...args], {
    env: { DSH_HOME: home, NODE_COMPILE_CACHE, ...env },
  })
  if (input !== null) program.child.stdin.end(input)
  return program
}

/** Runs the command to its end. */
export async function cli(dsh, args, { input = '', env = {} } = {}) {
  const program = spawnCli(dsh, args, env, input)
  const code = await program.exited
  return { code, stdout: program.stdout, stderr: program.stderr }
}

/** Runs it with `--json`, and resolves to what it printed. */
export async function cliJson(dsh, ...args) {
  return JSON.parse((await cli(dsh, [...args, '--json'])).stdout)
}

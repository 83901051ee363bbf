import { runToEnd, type Program } from './program.ts'

export const FREE_PORTS = ['--port', '0', '--ui-port', '0']

/** Waits for the `curl` line that `start` prints, pastes it into a shell, and resolves to the task in its JSON form. */
export async function pasteCurlLine(launcher: Program, timeoutMs?: number) {
  const [line] = await launcher.printed(/curl .*SendMessage.*\n/, timeoutMs)
  return JSON.parse(await runToEnd('bash', ['-c', line])).result.task
}

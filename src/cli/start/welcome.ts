/** What the launcher prints once the node is up. */
import type { Status } from '../../operator/api.ts'
import { firstCommand } from '../../operator/first-command.ts'
import type { Demo } from './demo.ts'

interface Welcome {
  readonly status: Status
  readonly uiPort?: number
  readonly tokenFile?: string
  readonly settingsFile: string
  readonly demo: Demo
}

export function welcome({ status, uiPort, tokenFile, settingsFile, demo }: Welcome): string {
  const [problem, a2aUrl, hubUrl] = [status.problem, status.a2a.url, status.hub.url]
  const dispatch = hubUrl === demo.hub?.url ? demo.hub?.dispatch : undefined
  const model = demo.reason ? `the offline demo model, because ${demo.reason}` : 'DeepSeek'
  return [
    '',
    `dsh-a2a-node is running${problem ? `, but ${problem}` : ''}. Ctrl-C stops it.`,
    '',
    `  Model     ${model}`,
    `  Web UI    ${uiPort === undefined ? 'off' : `http://127.0.0.1:${uiPort}`}`,
    `  A2A       ${a2aUrl ?? 'off'}`,
    `  Hub       ${hubUrl ?? 'off'}${dispatch ? ' (a local one, because none is configured)' : ''}`,
    `  Settings  ${settingsFile}`,
    '',
    ...(a2aUrl ? ['Send a task from another terminal:', '', `  ${firstCommand(a2aUrl, tokenFile)}`, ''] : []),
    ...(dispatch ? ['Dispatch a task through the hub:', '', `  ${dispatch}`, ''] : []),
  ].join('\n')
}

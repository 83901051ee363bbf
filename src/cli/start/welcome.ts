/** What the launcher prints once the node is up. */
import { firstCommand } from '../../operator/first-command.ts'

interface Welcome {
  readonly uiUrl: string
  readonly a2aUrl?: string
  readonly hubUrl?: string
  /** The command that dispatches a task, if the hub is the launcher's own. */
  readonly dispatch?: string
  readonly tokenFile?: string
  readonly problem?: string
  readonly settingsFile: string
  readonly demo: boolean
}

export function welcome(node: Welcome): string {
  const { uiUrl, a2aUrl, hubUrl, dispatch, tokenFile, problem, settingsFile, demo } = node
  const model = demo ? 'the offline demo model, because DEEPSEEK_API_KEY is not set' : 'DeepSeek'
  return [
    '',
    `dsh-a2a-node is running${problem ? `, but ${problem}` : ''}. Ctrl-C stops it.`,
    '',
    `  Model     ${model}`,
    `  Web UI    ${uiUrl}`,
    `  A2A       ${a2aUrl ?? 'off'}`,
    `  Hub       ${hubUrl ?? 'off'}${dispatch ? ' (a local one, because none is configured)' : ''}`,
    `  Settings  ${settingsFile}`,
    '',
    ...(a2aUrl ? ['Send a task from another terminal:', '', `  ${firstCommand(a2aUrl, tokenFile)}`, ''] : []),
    ...(dispatch ? ['Dispatch a task through the hub:', '', `  ${dispatch}`, ''] : []),
  ].join('\n')
}

/** What the launcher prints once the node is up. */
import { firstCommand } from '../../operator/first-command.ts'

interface Welcome {
  readonly uiUrl: string
  readonly a2aUrl: string | undefined
  readonly tokenFile: string | undefined
  readonly problem: string | undefined
  readonly settingsFile: string
  readonly demo: boolean
}

export function welcome({ uiUrl, a2aUrl, tokenFile, problem, settingsFile, demo }: Welcome): string {
  const model = demo ? 'the offline demo model, because DEEPSEEK_API_KEY is not set' : 'DeepSeek'
  return [
    '',
    `dsh-a2a-node is running${problem ? `, but ${problem}` : ''}. Ctrl-C stops it.`,
    '',
    `  Model     ${model}`,
    `  Web UI    ${uiUrl}`,
    `  A2A       ${a2aUrl ?? 'off'}`,
    `  Settings  ${settingsFile}`,
    '',
    ...(a2aUrl ? ['Send a task from another terminal:', '', `  ${firstCommand(a2aUrl, tokenFile)}`, ''] : []),
  ].join('\n')
}

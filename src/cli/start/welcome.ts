/** What the launcher prints once the node is up. */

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
    ...(a2aUrl ? ['Send a task from another terminal:', '', `  ${curlLine(a2aUrl, tokenFile)}`, ''] : []),
  ].join('\n')
}

/** The token stays out of the terminal, and each paste has a new message id, so it is not taken for a repeat. */
function curlLine(url: string, tokenFile: string | undefined): string {
  const message = {
    messageId: `'$(date +%s)$RANDOM'`,
    contextId: 'hello',
    role: 'ROLE_USER',
    parts: [{ text: 'Hello' }],
  }
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } })
  const token = tokenFile ? `$(cat ${quote(tokenFile)})` : '$A2A_TOKEN'
  const headers = `-H "Authorization: Bearer ${token}" -H 'A2A-Version: 1.0' -H 'Content-Type: application/json'`
  return `curl -sS -w '\\n' ${quote(url)} ${headers} -d '${body}'`
}

function quote(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}

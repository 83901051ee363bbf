/** The shell command that a new node suggests, in the terminal and in the panel. */

/**
 * The command reads the token instead of showing it. Each run makes a new message id, so none is taken for a
 * repeat.
 */
export function firstCommand(url: string, tokenFile: string | undefined): string {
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

/** The command that sends a task through the launcher's local hub, and prints the task's events as they come. */
export function firstDispatch(url: string, tokenFile: string): string {
  return `curl -sSN ${quote(url)} -H "Authorization: Bearer $(cat ${quote(tokenFile)})" -d '{"prompt":"Hello"}'`
}

export function quote(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}

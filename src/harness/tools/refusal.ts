/** What the agent is told of a call that needed approval and did not get it. */

export function wordRefusal(toolName: string, words: string): string {
  const refused = `The user refused this call of ${toolName}, so it did not run.`
  return words ? `${refused} The user said: ${words.toWellFormed()}` : refused
}

export function wordPostponement(toolName: string): string {
  return (
    `The call of ${toolName} that needed approval did not run. The user has not refused it: the node had to pause ` +
    'before the user could answer. Make that call again if you still need it. Do not repeat the calls that ran before it.'
  )
}

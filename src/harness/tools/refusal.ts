/** What the agent is told of a call that its caller did not approve. */
export function wordRefusal(toolName: string, words: string): string {
  const refused = `The user refused this call of ${toolName}, so it did not run.`
  return words ? `${refused} The user said: ${words.toWellFormed()}` : refused
}

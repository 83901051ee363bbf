export type WebhookHappening = { type: 'webhook'; task: string } & (
  | { change: 'posting' | 'failed' | 'withdrawing' | 'withdrawn' }
  /** The receiver has the event, whether or not the node ever learns of that. */
  | { change: 'heard'; body: string; isRejected: boolean }
)

export function describeWebhook(event: WebhookHappening): string {
  if (event.change === 'withdrawn') return `caller   the webhook of ${event.task} is withdrawn`
  if (event.change !== 'heard') return ''
  const { state, text } = readPost(event.body)
  return `webhook  ${event.isRejected ? 'rejects' : 'hears'} ${event.task} ${state ?? JSON.stringify(text)}`
}

/** What a notification says. */
export function readPost(body: string): { state?: string; text?: string; append?: boolean } {
  const { task, statusUpdate, artifactUpdate } = JSON.parse(body)
  const state = (task ?? statusUpdate)?.status.state
    .replace('TASK_STATE_', '')
    .replace('_', '-')
    .toLowerCase()
  const isAnswer = artifactUpdate?.artifact.artifactId === 'answer'
  return {
    state,
    text: isAnswer ? artifactUpdate.artifact.parts[0].text : undefined,
    append: artifactUpdate?.append,
  }
}

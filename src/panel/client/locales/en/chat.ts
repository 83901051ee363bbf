/** What the node shows in dsh's own chat. */
export const chat = {
  'chat.waiting': 'A remote task waits for your answer',
  'chat.questionHint':
    'Answer here, or in the message box below. Its caller can answer too, and the first answer counts.',
  'chat.approvalHint': 'You can also send “yes” or “no” in the message box below.',
  'chat.unclearHint': 'That answer was neither yes nor no, so nothing was run.',
  'chat.newRequest': 'Not sent: a new request came while you typed. Read it, and send again to answer it.',
  'chat.settled':
    'Not sent: the request was settled while you typed. Send again to start a turn of your own.',
  'chat.textOnly': 'Not sent: an answer from the chat can hold only text.',
  'chat.refused': 'Not sent: {problem}',
  'chat.dismiss': 'Dismiss',
}

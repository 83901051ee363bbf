/** Values for the conversation machine's events. */
export const caller = { door: 'a2a', tenant: '', authenticated: true, id: 'alice', access: 'full' }
export const binding = { sessionId: 'session', cwd: '/work', presetId: null }
export const message = { messageId: 'message', parts: [{ text: 'yes' }] }
export const text = { type: 'answerWritten', text: 'text', replace: true, last: true }
export const OUTCOMES = [
  { kind: 'completed' },
  { kind: 'asked', request: { kind: 'question', id: 'question', questions: [] } },
  { kind: 'interrupted' },
]

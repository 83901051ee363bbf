/** Prompts that make the scripted model ask for input. */
import { call } from './model.ts'

export const askUser = (question: string, ...labels: string[]) =>
  call('ask_user_question', {
    questions: [{ id: 'q', question, options: labels.map((label) => ({ label })) }],
  })

/** In `read-only` mode, dsh asks before it runs this. */
export const askToRun = (command: string) =>
  call('bash', {
    command,
    description: 'Write',
    sandbox_permissions: 'workspace-write',
    justification: 'It writes',
  })

import type { Dictionary } from './en.ts'
import { agents } from './zh/agents.ts'
import { chat } from './zh/chat.ts'
import { conversation } from './zh/conversation.ts'
import { log } from './zh/log.ts'
import { overview } from './zh/overview.ts'
import { shell } from './zh/shell.ts'
import { tasks } from './zh/tasks.ts'
import { usage } from './zh/usage.ts'

export const zh: Dictionary = {
  ...shell,
  ...overview,
  ...tasks,
  ...conversation,
  ...agents,
  ...usage,
  ...log,
  ...chat,
}

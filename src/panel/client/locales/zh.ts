import type { Dictionary } from './en.ts'
import { conversation } from './zh/conversation.ts'
import { log } from './zh/log.ts'
import { overview } from './zh/overview.ts'
import { shell } from './zh/shell.ts'
import { tasks } from './zh/tasks.ts'

export const zh: Dictionary = { ...shell, ...overview, ...tasks, ...conversation, ...log }

/** The panel's English text. Each view has a file in `en/`, whose keys its Chinese twin in `zh/` must match. */
import { agents } from './en/agents.ts'
import { chat } from './en/chat.ts'
import { conversation } from './en/conversation.ts'
import { log } from './en/log.ts'
import { overview } from './en/overview.ts'
import { shell } from './en/shell.ts'
import { tasks } from './en/tasks.ts'
import { usage } from './en/usage.ts'

export const en = { ...shell, ...overview, ...tasks, ...conversation, ...agents, ...usage, ...log, ...chat }

export type Key = keyof typeof en
export type Dictionary = Record<Key, string>
export type Translate = (key: Key, values?: Record<string, string | number>) => string

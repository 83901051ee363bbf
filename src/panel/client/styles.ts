/** dsh loads one script for a plugin, so the style sheets travel inside it. */
import agents from './agents/agents.css'
import chat from './chat/chat.css'
import { taskViewStyles } from './conversation/styles.ts'
import log from './log/log.css'
import overview from './overview/overview.css'
import panel from './panel.css'
import tasks from './tasks/tasks.css'
import ui from './ui/ui.css'
import usage from './usage/usage.css'

export function addStyles(): () => void {
  const element = document.createElement('style')
  element.textContent = [panel, ui, overview, tasks, ...taskViewStyles, agents, usage, log, chat].join('\n')
  document.head.append(element)
  return () => element.remove()
}

import type { agents as english } from '../en/agents.ts'

export const agents: typeof english = {
  'agent.model': '模型',
  'agent.preset': '预设',
  'agent.budget': '单任务 Token 上限',
  'agent.dshDefault': 'dsh 默认',
}

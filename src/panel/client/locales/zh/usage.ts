import type { usage as english } from '../en/usage.ts'

export const usage: typeof english = {
  'usage.period': '时间范围',
  'usage.today': '今天',
  'usage.week': '近 7 天',
  'usage.month': '近 30 天',
  'usage.renewal': '按 UTC 日期统计，{span}后进入下一天。',
  'usage.caller': '调用方',
  'usage.tasks': '任务数',
  'usage.inputTokens': '输入',
  'usage.cacheReadTokens': '缓存输入',
  'usage.outputTokens': '输出',
  'usage.totalTokens': 'Token 合计',
  'usage.budget': '今日预算',
  'usage.noLimit': '不限',
  'usage.spent': '已用完',
  'usage.empty': '这段时间内没有任务。',
  'usage.omitted': '另有 {count} 个调用方未显示，可用 dsh-a2a-node usage 查看全部。',
  'usage.perTask': '默认 Agent 的每个任务最多可使用 {limit} Token。',
}

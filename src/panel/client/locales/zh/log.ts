import type { log as english } from '../en/log.ts'

export const log: typeof english = {
  'log.level': '最低级别',
  'log.empty': '该级别下没有日志。',
  'log.openTask': '查看任务',
  'level.debug': '调试',
  'level.info': '信息',
  'level.warn': '警告',
  'level.error': '错误',
}

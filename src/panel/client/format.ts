/** Numbers and times in the reader's language. */
import type { Translate } from './locales/en.ts'

export function formatCount(t: Translate, count: number): string {
  return count.toLocaleString(t('locale'))
}

export function formatDuration(t: Translate, ms: number): string {
  if (ms < 1000) return t('duration.ms', { ms: Math.max(Math.round(ms), 0) })
  if (ms < 10_000) return t('duration.s', { s: (ms / 1000).toFixed(1) })
  const s = Math.floor(ms / 1000)
  const m = Math.floor(s / 60)
  const h = Math.floor(m / 60)
  if (m === 0) return t('duration.s', { s })
  if (h === 0) return t('duration.m', { m, s: s % 60 })
  return h < 24 ? t('duration.h', { h, m: m % 60 }) : t('duration.d', { d: Math.floor(h / 24), h: h % 24 })
}

/** The time of day, with the date unless it is today. */
export function formatTime(t: Translate, at: number | string): string {
  const date = new Date(at)
  const isToday = date.toDateString() === new Date().toDateString()
  const day = isToday ? '' : `${date.toLocaleDateString(t('locale'), { month: 'short', day: 'numeric' })} `
  return day + date.toLocaleTimeString(t('locale'), { hourCycle: 'h23' })
}

/** Where in the panel the operator is. */
import { useEffect, useRef, useState } from 'react'
import type { TaskRow } from '../../operator/api.ts'

export type Tab = 'tasks' | 'agents' | 'usage' | 'log'

export type Navigation = ReturnType<typeof useNavigation>

export function useNavigation() {
  const [isOpen, setOpen] = useState(false)
  const [tab, selectTab] = useState<Tab>('tasks')
  /** An open task covers the list in the first tab. `from` is the tab that linked to it. */
  const [opened, setOpened] = useState<{ task: Pick<TaskRow, 'id'>; from: Tab }>()
  const opener = useRef<Element | null>(null)

  useEffect(() => {
    if (!opened && opener.current instanceof HTMLElement) opener.current.focus()
  }, [opened])

  function openTask(task: Pick<TaskRow, 'id'>): void {
    // A link from one task to another keeps the way back.
    const from = opened && tab === 'tasks' ? opened.from : undefined
    if (!from) opener.current = document.activeElement
    setOpened({ task, from: from ?? tab })
    selectTab('tasks')
  }

  /** From another tab back to the open task, and from that to where it was opened. */
  function goBack(): void {
    if (tab !== 'tasks') return selectTab('tasks')
    selectTab(opened?.from ?? 'tasks')
    setOpened(undefined)
  }

  /** The panel opens on the list again. */
  function close(): void {
    opener.current = null
    setOpen(false)
    setOpened(undefined)
    selectTab('tasks')
  }

  return { isOpen, tab, task: opened?.task, open: () => setOpen(true), close, selectTab, openTask, goBack }
}

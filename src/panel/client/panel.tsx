/** The dialog's frame: title, tabs, and whatever stands between the node and its work. */
import { Button, IconCloseOutline16 } from '@deepseek-ai/dsh-client-ui-primitives'
import type { Status } from '../../operator/api.ts'
import { AgentsView } from './agents/agents-view.tsx'
import { TaskView } from './conversation/task-view.tsx'
import { LogView } from './log/log-view.tsx'
import { Notices } from './notices.tsx'
import { useServices } from './services.ts'
import { TasksView } from './tasks/tasks-view.tsx'
import { Dialog } from './ui/dialog.tsx'
import { Pane } from './ui/pane.tsx'
import { State } from './ui/state.tsx'
import { Tabs } from './ui/tabs.tsx'
import type { Navigation, Tab } from './use-navigation.ts'
import { UsageView } from './usage/usage-view.tsx'

const TABS: readonly Tab[] = ['tasks', 'agents', 'usage', 'log']

interface Props {
  readonly status: Status | undefined
  readonly offline: boolean
  readonly navigation: Navigation
}

export function Panel({ status, offline, navigation }: Props) {
  const { t, close } = useServices()
  const { tab, task, selectTab, goBack } = navigation
  const tabs = TABS.filter((name) => name !== 'agents' || status?.agents || name === tab)
  return (
    <Dialog label={t('title')} onClose={close}>
      <header className="top">
        <h2>{t('title')}</h2>
        <Tabs tabs={tabs} selected={tab} labelOf={(name) => t(`tab.${name}`)} onSelect={selectTab} />
        {status && (
          <span className="versions muted">
            {`dsh-a2a-node ${status.version}`}
            {status.dshVersion && ` · dsh ${status.dshVersion}`}
          </span>
        )}
        <State state={status && !offline ? status.state : 'unknown'} />
        <Button size="sm" aria-label={t('close')} icon={<IconCloseOutline16 size={14} />} onClick={close} />
      </header>
      <Notices status={status} offline={offline} />
      <div className="body" role="tabpanel" aria-label={t(`tab.${tab}`)} data-offline={offline}>
        <Pane isShown={tab === 'tasks' && !task}>
          {status && <TasksView status={status} offline={offline} />}
        </Pane>
        {task && (
          <Pane isShown={tab === 'tasks'}>
            <TaskView key={task.id} taskId={task.id} now={status?.now} onBack={goBack} />
          </Pane>
        )}
        {tab === 'agents' && status && <AgentsView status={status} />}
        <Pane isShown={tab === 'usage'}>{status && <UsageView now={status.now} />}</Pane>
        <Pane isShown={tab === 'log'}>
          <LogView />
        </Pane>
      </div>
    </Dialog>
  )
}

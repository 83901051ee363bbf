/**
 * Times the operator's reads on a journal of 1,000,000 tasks, and what metrics add to each task.
 *
 *   node test/bench/operator-cost.ts [--postgres]
 */
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { onJournal } from '../../lib/src/cli/connect.js'
import { openJournal } from '../../lib/src/journal/open.js'
import { Activity } from '../../lib/src/operator/activity.js'
import { Metrics } from '../../lib/src/operator/metrics.js'
import { newId } from '../../lib/src/runtime/identity.js'
import { launchPostgres, query } from '../support/postgres-server.ts'

const TASKS = 1_000_000

/** Half of the tasks are in one conversation. The oldest 100 are the only ones of their kind. */
const FILL = `
  insert into tasks
  with recursive counter(n) as (select 1000000 union all select n + 1 from counter where n < 999999 + ${TASKS}),
  named as (select n, case when n < 1000100 then 'rare' when n % 2 = 0 then 'long' else 'c' || n end as name from counter)
  select 't' || n, name, case name when 'rare' then '["hub","",true,"rare"]' else '["a2a","",true,"busy"]' end, name,
    null, case when n < 1000050 then 'failed' when n < 1000100 then 'submitted' else 'completed' end, n,
    case when n between 1000050 and 1000099 then 1 else 0 end
  from named;
  insert into facts
  select id, status_at, 'taskAccepted', 1, '{"type":"taskAccepted","taskId":"' || id || '","seq":1,"at":1,"caller":{}}' from tasks;
  insert into conversations
  select conversation, 1, '{"contextId":"' || conversation || '","owner":"' || replace(owner, '"', '\\"') || '"}'
  from tasks group by conversation, owner;
  insert into task_totals select owner, state, count(*) from tasks where open = 0 group by owner, state;`

async function medianMs(work) {
  const times = []
  for (let run = 0; run < 9; run++) {
    const start = performance.now()
    await work()
    times.push(performance.now() - start)
  }
  return times.toSorted((a, b) => a - b)[4]
}

function countTasks() {
  const counters = [new Metrics({ auth: { clients: [], jwt: null }, agents: [] }), new Activity()]
  const usage = { inputTokens: 1, outputTokens: 1, cacheReadTokens: 1, reasoningTokens: 0 }
  const types = ['messageReceived', 'workStarted', 'historySaved', 'answerWritten']
  const caller = { door: 'a2a', id: 'alice' }
  const facts = [
    { type: 'taskAccepted', caller },
    ...types.map((type) => ({ type })),
    { type: 'usageRecorded', caller, usage },
    { type: 'taskEnded', state: 'completed' },
  ].map((fact) => ({ ...fact, taskId: newId(Date.now()), at: Date.now() }))
  for (let task = 0; task < 10_000; task++)
    for (const fact of facts) counters.forEach((each) => each.record(fact, { caller }))
}

const dshHome = mkdtempSync(join(tmpdir(), 'a2a-node-measure-'))
const postgres = process.argv.includes('--postgres') ? await launchPostgres() : undefined
try {
  const url = (await postgres?.createDatabase()) ?? null
  const journal = await openJournal({ dshHome, dataDirectory: dshHome, store: { url } })
  if (url) await query(url, `${FILL} analyze`)
  else {
    using file = new DatabaseSync(join(dshHome, 'journal.sqlite'))
    file.exec(FILL)
  }

  await using connection = onJournal(journal, dshHome)
  const { node } = connection
  const filters = [
    {},
    { cursor: '1000500.t' },
    { states: ['failed'] },
    { states: ['submitted'] },
    { door: 'hub' },
  ]
  const works = {
    status: () => node.status(),
    ...Object.fromEntries(
      [...filters, { caller: 'busy' }, { caller: 'rare' }, { contextId: 'long' }, { contextId: 'rare' }].map(
        (filter) => [`tasks ${JSON.stringify(filter)}`, () => node.tasks(filter)],
      ),
    ),
    'find a conversation': () => node.conversations({ name: 'long' }),
    timeline: () => node.timeline({ conversationKey: 'long' }),
    'remove 100 tasks': () => journal.prune('completed', Date.now()),
    'count 10,000 tasks': countTasks,
  }
  for (const [name, work] of Object.entries(works))
    console.log(`${(await medianMs(work)).toFixed(1).padStart(8)} ms  ${name}`)
} finally {
  await postgres?.[Symbol.asyncDispose]()
  rmSync(dshHome, { recursive: true })
}

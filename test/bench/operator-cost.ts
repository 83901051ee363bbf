/**
 * Times the operator's reads, searches and removals on a journal of 1,000,000 tasks, and what metrics add to each task.
 *
 *   node test/bench/operator-cost.ts [--postgres]
 */
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { onJournal } from '../../lib/src/cli/connect.js'
import { openJournal } from '../../lib/src/journal/open.js'
import { ActivityTally } from '../../lib/src/operator/activity.js'
import { Metrics } from '../../lib/src/operator/metrics.js'
import { termsOf } from '../../lib/src/journal/search/terms.js'
import { newId } from '../../lib/src/runtime/identity.js'
import { accepted, ended, writerOf } from '../journal/contract-support.ts'
import { launchPostgres, query } from '../support/postgres-server.ts'

const TASKS = 1_000_000
const CALLER = { door: 'a2a', tenant: '', authenticated: true, id: 'busy', access: 'full' }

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
  select id, status_at, 'taskAccepted', 1, '{"type":"taskAccepted","taskId":"' || id || '","seq":1,"at":1,' ||
    '"contextId":"c","title":"","queueTimeoutMs":null,"caller":${JSON.stringify(CALLER)}}' from tasks;
  insert into facts
  select id, status_at + 1, 'taskEnded', 1,
    '{"type":"taskEnded","taskId":"' || id || '","seq":2,"at":1,"state":"' || state || '"}' from tasks where open = 0;
  insert into conversations (key, version, summary)
  select conversation, 1, '{"historyLength":0,"contextId":"' || conversation || '","owner":"' || replace(owner, '"', '\\"') || '"}'
  from tasks group by conversation, owner;
  insert into task_totals select owner, state, count(*) from tasks where open = 0 group by owner, state;`

/**
 * The terms of 2,000 sample texts, which the tasks take in turn. All have `common` and 数据库, half of them `even` and the
 * rest `odd`, and only the older half `early`. Their other 12 words are drawn from 5,000, the first far more often.
 */
function sampleTerms(sample: number) {
  const drawn = Array.from({ length: 12 }, () => `w${Math.floor(5000 ** Math.random())}`)
  const words = ['common', '数据库', sample % 2 ? 'odd' : 'even', sample < 1000 ? 'early' : 'late', ...drawn]
  const task = {
    owner: '["a2a","",true,"busy"]',
    state: 'completed',
    context_id: sample % 2 ? 'short' : 'long',
  }
  return termsOf(task, { fromCaller: words.join(' '), fromAgent: '' })
}

const rareTerms = (state: string) =>
  termsOf(
    { owner: '["hub","",true,"rare"]', state, context_id: 'rare' },
    { fromCaller: 'common seldom', fromAgent: '' },
  )

/** Each task also has one term of its own, as it would for its context id. */
const FILL_INDEX = `
  create temporary table samples (sample integer primary key, terms text);
  insert into samples values ${Array.from({ length: 2000 }, (_, n) => `(${n}, '${sampleTerms(n)}')`).join()};
  insert into search_entries
  select status_at + ${2 ** 30 - 2 * TASKS}, id, state, status_at, id || ' ' ||
    case state when 'failed' then '${rareTerms('failed')}' when 'submitted' then '${rareTerms('submitted')}'
      else (select terms from samples where sample = status_at % 1000 + case when status_at < 1500000 then 0 else 1000 end) end
  from tasks order by status_at;`

/** PostgreSQL builds an index far faster than it adds a million rows to one. */
async function fillPostgres(url: string) {
  const [{ indexdef }] = await query(url, "select indexdef from pg_indexes where indexname = 'search_index'")
  await query(url, `drop index search_index; ${FILL} ${FILL_INDEX} ${indexdef}; analyze`)
}

const SEARCHES = [
  ...['common', '数据库', '库', 'w300', 'w1 w2 w3', 'early', 'seldom', 'absent', 'even odd'].map(
    (search) => ({ search }),
  ),
  ...['t1000007', 't15', 't1500', 'hub:rare'].map((search) => ({ search })),
  ...[
    { cursor: `${2 ** 30 - TASKS + 500}.position` },
    { states: ['failed'] },
    { states: ['completed', 'failed', 'canceled', 'rejected'] },
    { states: ['working'] },
    { states: ['submitted'] },
    { caller: 'busy' },
    { caller: 'rare' },
    { contextId: 'long' },
  ].map((filter) => ({ search: 'common', ...filter })),
]

/** Stores and indexes 100 tasks of 150 words each. Only the indexing is timed. */
async function indexingMs(journal) {
  const text = () => Array.from({ length: 150 }, () => `w${Math.floor(50_000 ** Math.random())}`).join(' ')
  const ids = Array.from({ length: 100 }, () => newId(Date.now()))
  await Promise.all(ids.map((id) => writerOf(journal, id)([...accepted(id, { text: text() }), ended(id)])))
  const start = performance.now()
  while (await journal.search.indexBatch());
  return performance.now() - start
}

/** How long the work takes, and the longest that a commit takes meanwhile. */
async function besideCommits(journal, work) {
  const start = performance.now()
  const done = work().then(() => performance.now() - start)
  let longestMs = 0
  do {
    const before = performance.now()
    await journal.workspaceFiles.put('session', { paths: [] })
    longestMs = Math.max(longestMs, performance.now() - before)
  } while ((await Promise.race([done, Promise.resolve('under way')])) === 'under way')
  return [await done, longestMs]
}

const report = (ms: number, name: string) => console.log(`${ms.toFixed(1).padStart(8)} ms  ${name}`)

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
  const counters = [new Metrics({ auth: { clients: [], jwt: null }, agents: [] }), new ActivityTally()]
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
  if (url) await fillPostgres(url)
  else {
    using file = new DatabaseSync(join(dshHome, 'journal.sqlite'))
    file.exec(
      `pragma synchronous = off; pragma cache_size = -500000; begin; ${FILL} ${FILL_INDEX} commit; pragma wal_checkpoint(truncate)`,
    )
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
      [
        ...filters,
        { caller: 'busy' },
        { caller: 'rare' },
        { contextId: 'long' },
        { contextId: 'rare' },
        ...SEARCHES,
      ].map((filter) => [`tasks ${JSON.stringify(filter)}`, () => node.tasks(filter)]),
    ),
    'find a conversation': () => node.conversations({ name: 'long' }),
    timeline: () => node.timeline({ conversationKey: 'long' }),
    'remove 100 tasks': () => journal.prune('completed', Date.now()),
    'count 10,000 tasks': countTasks,
  }
  for (const [name, work] of Object.entries(works)) report(await medianMs(work), name)
  report(await indexingMs(journal), 'index 100 tasks of 150 words')
  const [scrubMs, longestCommitMs] = await besideCommits(journal, () => journal.erasure.scrub())
  report(scrubMs, 'the scrub that ends an erasure')
  report(longestCommitMs, 'the longest commit beside it')
} finally {
  await postgres?.[Symbol.asyncDispose]()
  rmSync(dshHome, { recursive: true })
}

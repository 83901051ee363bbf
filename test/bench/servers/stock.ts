/** The stock SDK server, as its documentation sets it up: express, the default handler, and one of its two stores. */
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk'
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore, type AgentExecutor } from '@a2a-js/sdk/server'
import { DatabaseTaskStore } from '@a2a-js/sdk/server/database'
import { jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express'
import express from 'express'
import { Kysely, SqliteDialect } from 'kysely'
import { serve, settings } from './control.ts'
import { echo, streamFor } from './script.ts'

const executor: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const status = (state: string) => ({ state, timestamp: new Date().toISOString() })
    const report = (state: string) =>
      bus.publish(
        AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: status(state) })),
      )
    let append = false
    const write = (text: string) => {
      const artifact = { artifactId: 'answer', parts: [{ text }] }
      bus.publish(
        AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append })),
      )
      append = true
    }
    const task = Task.fromJSON({ id: taskId, contextId, status: status('TASK_STATE_SUBMITTED') })
    bus.publish(AgentEvent.task({ ...task, history: [userMessage] }))
    report('TASK_STATE_WORKING')
    const prompt = userMessage.parts[0]!.content!.value
    const chunks = streamFor(prompt)
    if (chunks) for await (const chunk of chunks) write(chunk)
    else write(echo(prompt))
    report('TASK_STATE_COMPLETED')
    bus.finished()
  },
  cancelTask: async () => {},
}

/** WAL with a full fsync, as durable as ours, and with its statements prepared once. */
function sqliteStore(directory: string) {
  const file = new DatabaseSync(join(directory, 'stock.sqlite'))
  file.exec('pragma journal_mode = wal; pragma synchronous = full')
  file.exec(execFileSync('a2a-db', ['upgrade', '--sql', '--dialect', 'sqlite'], { encoding: 'utf8' }))
  const prepared = new Map()
  const prepare = (sql: string) => {
    const statement = file.prepare(sql)
    return {
      reader: statement.columns().length > 0,
      all: (values: any) => statement.all(...values),
      run: (values: any) => statement.run(...values),
      iterate: (values: any) => statement.iterate(...values),
    }
  }
  const database = {
    close: () => file.close(),
    prepare: (sql: string) => prepared.get(sql) ?? prepared.set(sql, prepare(sql)).get(sql),
  }
  return new DatabaseTaskStore(new Kysely({ dialect: new SqliteDialect({ database }) }))
}

const app = express()
const server = app.listen(0, '127.0.0.1')
await once(server, 'listening')
const url = `http://127.0.0.1:${server.address().port}/`
const card = AgentCard.fromJSON({
  name: 'Stock',
  capabilities: { streaming: true },
  supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
})
const store = settings.store === 'sqlite' ? sqliteStore(settings.directory) : new InMemoryTaskStore()
const requestHandler = new DefaultRequestHandler(card, store, executor)
app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
serve({ url })

/** The child process that holds the file locks for `lock.ts`. It ends when its parent does, and only then. */
import { DatabaseSync } from 'node:sqlite'

export type LockRequest = { readonly lock: string } | { readonly pin: string } | { readonly unpin: true }
export type LockReply = { readonly error?: string; readonly errcode?: number }

const held: DatabaseSync[] = []

function hold(path: string, readOnly: boolean, statement: string): void {
  const connection = new DatabaseSync(path, { readOnly, timeout: readOnly ? 1000 : 200 })
  held.push(connection)
  connection.exec(statement)
}

function serve(request: LockRequest): LockReply {
  try {
    if ('lock' in request) hold(request.lock, false, 'pragma journal_mode = memory; begin exclusive')
    else if ('pin' in request) hold(request.pin, true, 'select 1 from sqlite_schema')
    else held.pop()?.close()
    return {}
  } catch (error) {
    const { message, errcode } = error as Error & { errcode?: number }
    return { error: message, errcode }
  }
}

// A parent that has gone needs no answer.
process.on('message', (request: LockRequest) => process.send?.(serve(request), () => {}))
// A terminal or a service manager signals the whole group, and the parent still has writing to do.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {})

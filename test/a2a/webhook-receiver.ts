/** A receiver of push notifications on loopback. */
import { createServer, type IncomingHttpHeaders } from 'node:http'
import { json } from 'node:stream/consumers'
import { listenOnLoopback } from '../../src/demo/loopback.ts'
import { cleanUp } from '../support/cleanup.ts'
import { until } from '../support/wait.ts'

/** For a receiver that never answers. */
export const SILENT = 0

export async function startReceiver(status = 200, headers = {}) {
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      receiver.posts.push({ body, headers: request.headers, status: receiver.status })
      if (receiver.status !== SILENT) response.writeHead(receiver.status, headers).end()
    })
  })
  const port = await listenOnLoopback(server)
  cleanUp(() => server.close().closeAllConnections())

  const receiver = {
    port,
    url: `http://127.0.0.1:${port}/hook`,
    /** What it answers. */
    status,
    posts: [] as { body: any; headers: IncomingHttpHeaders; status: number }[],
    /** The states in the posts that it accepted. */
    get states() {
      return receiver.posts
        .filter((post) => post.status === 200)
        .flatMap(
          ({ body }) =>
            (body.task ?? body.statusUpdate ?? body).status?.state.replace('TASK_STATE_', '') ?? [],
        )
    },
    hears: (state: string) => until(() => receiver.states.includes(state)),
  }
  return receiver
}

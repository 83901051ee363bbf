/** The two things that the kit needs and no deployment does. They are patched into the running plugin. */
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

export async function apply(_ctx: unknown, { pluginDirectory }: { pluginDirectory: string }) {
  const load = (path: string) => import(pathToFileURL(join(pluginDirectory, 'lib/src', path)).href)
  tellModelTheMessageId((await load('harness/agent.js')).LiveAgent.prototype)
  postToLoopbackOnly((await load('doors/a2a/push/poster.js')).Poster.prototype)
  console.log('conformance fixture: ready')
}

function tellModelTheMessageId(agent: any) {
  const { run } = agent
  agent.run = function (prompt: any, listener: unknown) {
    const message = prompt.takeMessage()
    const parts = [...message.parts, { text: `messageId: ${message.messageId}` }]
    return run.call(this, { ...prompt, takeMessage: () => ({ ...message, parts }) }, listener)
  }
}

/** The kit registers webhooks at example.com. They count as delivered, without even a DNS query. */
function postToLoopbackOnly(poster: any) {
  const { post } = poster
  poster.post = async function (target: { url: string }, ...rest: unknown[]) {
    const isLocal = ['localhost', '127.0.0.1'].includes(new URL(target.url).hostname)
    return isLocal ? post.call(this, target, ...rest) : { isDelivered: true }
  }
}

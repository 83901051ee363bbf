/** The operations of A2A on the runtime, once for every binding and version. */
import type { A2ARequestHandler } from '@a2a-js/sdk/server'
import type { Log } from '../../common/log.ts'
import type { Authenticator } from './auth.ts'
import type { Call } from './call.ts'
import type { Cards } from './card/cards.ts'
import { toFault } from './fault.ts'
import { lettingGo } from './let-go.ts'
import type { Limits } from './limits.ts'
import type { Webhooks } from './push/webhooks.ts'
import type { Events, Tasks } from './tasks.ts'

interface HandlerOptions {
  readonly tasks: Tasks
  readonly webhooks: Webhooks
  readonly cards: Cards
  readonly limits: Limits
  readonly authenticator: Authenticator
  readonly log: Log
}

/** Whatever an operation throws leaves it as a `Fault`, which is also noted on the call. */
export function createHandler(options: HandlerOptions): A2ARequestHandler {
  const { tasks, webhooks, cards, limits, authenticator, log } = options

  function refuse(call: Call, error: unknown): never {
    call.fault = toFault(error, log)
    throw call.fault
  }

  function unary<Request, Result>(operation: (request: Request, call: Call) => Promise<Result>) {
    return async (request: Request, call: Call) => {
      try {
        authenticator.confirm(call.identity)
        return await operation(request, call)
      } catch (error) {
        return refuse(call, error)
      }
    }
  }

  function streaming<Request>(operation: (request: Request, call: Call) => Events) {
    return async function* (request: Request, call: Call): Events {
      let release: (() => void) | undefined
      try {
        authenticator.confirm(call.identity)
        release = limits.countStream(call.identity)
        yield* lettingGo(operation(request, call), (event) => [event, request])
      } catch (error) {
        refuse(call, error)
      } finally {
        release?.()
      }
    }
  }

  return {
    getAgentCard: async () => (await cards.get('current')).typed,
    getAuthenticatedExtendedAgentCard: unary((_request, call) => cards.extended(call)),
    sendMessage: unary((request, call) => tasks.send(request, call)),
    sendMessageStream: streaming((request, call) => tasks.sendAndStream(request, call)),
    resubscribe: streaming((request, call) => tasks.subscribe(request, call)),
    getTask: unary((request, call) => tasks.get(request, call)),
    listTasks: unary((request, call) => tasks.list(request, call)),
    cancelTask: unary((request, call) => tasks.cancel(request, call)),
    createTaskPushNotificationConfig: unary((request, call) => webhooks.create(request, call)),
    getTaskPushNotificationConfig: unary((request, call) => webhooks.get(request, call)),
    listTaskPushNotificationConfigs: unary((request, call) => webhooks.list(request, call)),
    deleteTaskPushNotificationConfig: unary((request, call) => webhooks.delete(request, call)),
  }
}

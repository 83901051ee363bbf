/** A2A's operations, implemented once for every protocol binding and version. */
import type { A2ARequestHandler } from '@a2a-js/sdk/server'
import type { Log } from '../../common/log.ts'
import { cardOf } from './agents.ts'
import type { Authenticator } from './auth.ts'
import type { Call } from './call.ts'
import type { Cards } from './card/cards.ts'
import { toFault } from './fault.ts'
import { emptyingAfterSend } from './empty-after-send.ts'
import type { Limits } from './limits.ts'
import type { Webhooks } from './push/webhooks.ts'
import type { DoorSettings } from './settings.ts'
import type { Events, Tasks } from './tasks.ts'

/** In v0.3 a request has no tenant, and the request for the extended card has no parameters at all. */
type Addressed = { readonly tenant?: string } | undefined

interface HandlerOptions {
  readonly settings: DoorSettings
  readonly tasks: Tasks
  readonly webhooks: Webhooks
  readonly cards: Cards
  readonly limits: Limits
  readonly authenticator: Authenticator
  readonly log: Log
}

/** Any error from an operation is rethrown as a `Fault`, which is also stored in `call.fault`. */
export function createHandler(options: HandlerOptions): A2ARequestHandler {
  const { settings, tasks, webhooks, cards, limits, authenticator, log } = options

  /** Checks that the requested agent exists, and that the caller may call it. */
  function admit(request: Addressed, call: Call): void {
    const { agent } = call.callerIn(request?.tenant ?? '')
    cardOf(settings, agent)
    authenticator.confirm(call.identity, agent)
  }

  function refuse(call: Call, error: unknown): never {
    call.fault = toFault(error, log)
    throw call.fault
  }

  function unary<Request extends Addressed, Result>(
    operation: (request: Request, call: Call) => Promise<Result>,
  ) {
    return async (request: Request, call: Call) => {
      try {
        admit(request, call)
        return await operation(request, call)
      } catch (error) {
        return refuse(call, error)
      }
    }
  }

  function streaming<Request extends Addressed>(operation: (request: Request, call: Call) => Events) {
    return async function* (request: Request, call: Call): Events {
      let release: (() => void) | undefined
      try {
        admit(request, call)
        release = limits.countStream(call.identity)
        yield* emptyingAfterSend(operation(request, call), (event) => [event, request])
      } catch (error) {
        refuse(call, error)
      } finally {
        release?.()
      }
    }
  }

  return {
    getAgentCard: async () => (await cards.get('current')).typed,
    getAuthenticatedExtendedAgentCard: unary(
      paced((request, call) => cards.extended(call.callerIn(request?.tenant ?? ''), call.host)),
    ),
    sendMessage: unary((request, call) => tasks.send(request, call)),
    sendMessageStream: streaming((request, call) => tasks.sendAndStream(request, call)),
    resubscribe: streaming((request, call) => tasks.subscribe(request, call)),
    getTask: unary(paced((request, call) => tasks.get(request, call))),
    listTasks: unary(paced((request, call) => tasks.list(request, call))),
    cancelTask: unary(paced((request, call) => tasks.cancel(request, call))),
    createTaskPushNotificationConfig: unary(paced((request, call) => webhooks.create(request, call))),
    getTaskPushNotificationConfig: unary(paced((request, call) => webhooks.get(request, call))),
    listTaskPushNotificationConfigs: unary(paced((request, call) => webhooks.list(request, call))),
    deleteTaskPushNotificationConfig: unary(paced((request, call) => webhooks.delete(request, call))),
  }
}

/** For an operation that no slot limits, and that a caller could therefore repeat until the node is full. */
function paced<Request, Result>(operation: (request: Request, call: Call) => Promise<Result>) {
  return async (request: Request, call: Call) => {
    await call.paceQuery?.()
    return operation(request, call)
  }
}

/** One caller, inside every default limit, makes its webhooks as heavy as it can. */
import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { startDsh } from '../support/dsh.ts'
import { until } from '../support/wait.ts'
import { ASK, ASK_TOOL, message, wire } from './support.ts'
import { startReceiver } from './webhook-receiver.ts'

const [TASKS, WEBHOOKS] = [33, 16]
const PATIENCE_MS = 120_000

const as = (id: string) => ({ authorization: `Bearer ${tokenOf(id)}` })

test(
  'tasks parked with a 6 MB file and 16 dead webhooks each delay nobody else, and outlast a restart',
  { timeout: 600_000 },
  async () => {
    const config = { auth: { clients: [client('heavy'), BYSTANDER] }, push: { allowHosts: ['127.0.0.1'] } }
    const dsh = await startDsh({ ui: false, env: SMALL_HEAP, patch: ASK_TOOL, config })
    const door = wire(dsh)
    const dead = await startReceiver(503)
    const hook = (index: number) => ({ url: dead.url, id: `hook-${index}`, token: `hook-${index}` })
    /** How many of the webhooks have been posted an event in this state. */
    const reached = (state: string) => {
      const told = dead.posts.filter(({ body }) =>
        (body.task ?? body.statusUpdate)?.status.state.includes(state),
      )
      const nameOf = ({ body, headers }: any) =>
        `${body.task?.id ?? body.statusUpdate.taskId} ${headers['x-a2a-notification-token']}`
      return new Set(told.map(nameOf)).size
    }

    async function bystanderHearsOfItsTask() {
      const { url, hears } = await startReceiver()
      const configuration = { taskPushNotificationConfig: { url } }
      await door.rpc('SendMessage', { message: message('hello'), configuration }, as(BYSTANDER.id))
      await hears('COMPLETED')
    }

    const raw = randomBytes(6_000_000).toString('base64')
    const taskIds: string[] = []
    await besideBystander(dsh, async () => {
      while (taskIds.length < TASKS) {
        const parts = [{ text: ASK }, { raw, filename: 'big.bin', mediaType: 'application/octet-stream' }]
        const params = {
          message: message('', { parts }),
          configuration: { taskPushNotificationConfig: hook(0) },
        }
        const { id: taskId, status } = (await door.rpc('SendMessage', params, as('heavy'))).result.task
        expect(status.state).toBe('TASK_STATE_INPUT_REQUIRED')
        taskIds.push(taskId)
        for (let index = 1; index < WEBHOOKS; index++) {
          const { result } = await door.rpc(
            'CreateTaskPushNotificationConfig',
            { taskId, ...hook(index) },
            as('heavy'),
          )
          expect(result.id).toBe(hook(index).id)
        }
      }
      await bystanderHearsOfItsTask()
    })

    await dsh.kill()
    await dsh.start()
    await besideBystander(dsh, async () => {
      await bystanderHearsOfItsTask()
      const cancel = (id: string) => door.rpc('CancelTask', { id }, as('heavy'))
      for (const id of taskIds) expect((await cancel(id)).result.status.state).toBe('TASK_STATE_CANCELED')
      await until(() => reached('CANCELED') === TASKS * (WEBHOOKS - 1), PATIENCE_MS)
      await bystanderHearsOfItsTask()
    })

    // Now every webhook has something to send as the node starts.
    await dsh.kill()
    dead.posts.length = 0
    dead.status = 200
    await dsh.start()
    await besideBystander(dsh, async () => {
      await bystanderHearsOfItsTask()
      await until(() => reached('CANCELED') === TASKS * WEBHOOKS, PATIENCE_MS)
    })
  },
)

/** What gRPC's tools and clients need on their default settings. */
import { randomUUID } from 'node:crypto'
import { LegacyA2AService } from '@a2a-js/sdk/compat/v0_3/server/grpc'
import { A2AService } from '@a2a-js/sdk/server/grpc'
import * as grpc from '@grpc/grpc-js'
import { beforeAll, expect, test } from 'vitest'
import { cleanUp } from '../support/cleanup.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { frame, grpcAddressOf, rawGrpc, SEND } from './grpc-support.ts'
import { ASK, ASK_TOOL, AUTH, TOKENS, wire } from './support.ts'

let dsh: Dsh

beforeAll(async () => {
  dsh = await startDsh({ ui: false, patch: ASK_TOOL, config: { auth: AUTH, server: { grpcPort: 0 } } })
})

const AS_ALICE = grpc.Metadata.fromHttp2Headers({ authorization: `Bearer ${TOKENS.alice}` })

async function clientOf(service: grpc.ServiceDefinition): Promise<any> {
  const Client = grpc.makeClientConstructor(service, 'A2AService')
  const client = new Client(await grpcAddressOf(dsh.url), grpc.credentials.createInsecure())
  cleanUp(() => client.close())
  return client
}

const reflectionPath = (version: string) =>
  `/grpc.reflection.${version}.ServerReflection/ServerReflectionInfo`
const LIST_SERVICES = frame(Buffer.from([0x3a, 0]))
const fileOf = (symbol: string) => frame(Buffer.from([0x22, symbol.length, ...Buffer.from(symbol)]))

test.each(['v1', 'v1alpha'])(
  'reflection %s lists and describes both services, with no token',
  async (version) => {
    const connection = await rawGrpc(dsh.url)
    const ask = async (request: Buffer) =>
      Buffer.concat(await connection.open(reflectionPath(version)).end(request).toArray()).toString('latin1')
    expect((await ask(LIST_SERVICES)).match(/(lf\.)?a2a\.v1\.A2AService/g)).toEqual([
      'lf.a2a.v1.A2AService',
      'a2a.v1.A2AService',
    ])
    expect(await ask(fileOf('lf.a2a.v1.A2AService'))).toMatch(
      /reference_task_ids.*google\/protobuf\/struct\.proto/s,
    )
    expect(await ask(fileOf('a2a.v1.A2AService'))).toContain('TaskSubscription')
  },
)

test('a reflection call that asks without end is cut off, and so is the oldest of too many', async () => {
  const connection = await rawGrpc(dsh.url)
  const closed = (call: NodeJS.ReadableStream) =>
    new Promise((resolve) => call.resume().on('close', () => resolve(true)))
  const greedy = connection.open(reflectionPath('v1'))
  greedy.write(Buffer.alloc(70_000, LIST_SERVICES))
  expect(await closed(greedy)).toBe(true)
  const [oldest] = Array.from({ length: 129 }, () => connection.open(reflectionPath('v1')))
  expect(await closed(oldest!)).toBe(true)
})

test('bytes that are no request are refused as such', async () => {
  const call = (await rawGrpc(dsh.url)).open(SEND, TOKENS.alice).end(frame(Buffer.from([0x12, 9, 0])))
  expect(await call.status).toBe(grpc.status.INVALID_ARGUMENT)
})

test('a v0.3 stream is final on the question that closes it', async () => {
  const content = [{ part: { $case: 'text', value: ASK } }]
  const request = { messageId: randomUUID(), contextId: '', taskId: '', role: 1, content, extensions: [] }
  const events = await (
    await clientOf(LegacyA2AService)
  )
    .sendStreamingMessage({ request }, AS_ALICE)
    .toArray()
  const updates = events.flatMap(({ payload }) =>
    payload.$case === 'statusUpdate' ? payload.value.final : [],
  )
  expect(updates).toEqual(updates.map((_, index) => index === updates.length - 1))
})

test("a page of tasks with large artifacts fits a client's default limit of 4 MiB", async () => {
  const [prompt, contextId] = [marker(), randomUUID()]
  dsh.model.on(prompt, 'x'.repeat(1_500_000))
  for (let count = 0; count < 3; count++) await wire(dsh).send(prompt, { contextId: `${contextId}-${count}` })
  const client = await clientOf(A2AService)
  const answers = []
  let pageToken = ''
  do {
    const request = { tenant: '', contextId: '', status: 3, pageToken, includeArtifacts: true }
    const page: any = await new Promise((resolve, reject) =>
      client.listTasks(request, AS_ALICE, (error, reply) => (error ? reject(error) : resolve(reply))),
    )
    answers.push(...page.tasks.map(({ artifacts }) => artifacts[0].parts[0].content.value.length))
    pageToken = page.nextPageToken
  } while (pageToken)
  expect(answers).toEqual([1_500_000, 1_500_000, 1_500_000])
})

import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { call, marker } from '../../support/model.ts'
import { readSession, sessionFiles } from '../../support/sessions.ts'
import { label, type Cluster } from '../support/cluster.ts'
import { KEYS } from '../support/hubs.ts'

export function reports(c: Cluster) {
  const artifactParts = (taskId: string) => c.events(taskId).flatMap(({ data }) => data.artifact?.parts ?? [])
  const answering = (reply: any) => {
    const prompt = marker()
    c.model.on(prompt, reply)
    return c.run(prompt)
  }

  describe('a report', () => {
    test.each([
      ['ASCII', 'word '.repeat(20_000).trim()],
      ['CJK', '深度求索'.repeat(8400)],
      ['emoji', `a${'👩‍🔬🎉'.repeat(6700)}`],
      ['characters that JSON escapes', '"\\\n\u0001<'.repeat(20_000)],
    ])('carries all of a 100 kB answer in %s, and the link stays up', async (_name, answer) => {
      const { attempts } = c.network
      const { taskId, data } = await answering(answer)
      expect(artifactParts(taskId).reduce((whole, { text }) => whole + text, '')).toBe(answer)
      expect(data.truncated).toBe(true)
      expect(data.finalResponse.length).toBeGreaterThan(5000)
      expect(answer.startsWith(data.finalResponse)).toBe(true)
      expect(c.network.attempts).toBe(attempts)
    })

    test('never holds half a surrogate pair, which would make the hub drop its clients', async () => {
      expect((await answering('half \ud83d, not \\ud83d')).data.finalResponse).toBe(
        'half \ufffd, not \\ud83d',
      )
    })

    test('carries a file that the agent published', async () => {
      const bytes = randomBytes(70_000)
      writeFileSync(join(c.dsh.workspace, 'result.bin'), bytes)
      const { taskId } = await c.run(call('publish_artifact', { name: 'result', path: 'result.bin' }))
      const pieces = artifactParts(taskId).map(({ raw }) => Buffer.from(raw, 'base64'))
      expect(Buffer.concat(pieces).equals(bytes)).toBe(true)
    })

    test('says which file is too large to be carried, and how to get it', async () => {
      writeFileSync(join(c.dsh.workspace, 'large.bin'), Buffer.alloc(4_000_000))
      const { taskId } = await c.run(call('publish_artifact', { name: 'result', path: 'large.bin' }))
      expect(artifactParts(taskId)).toMatchObject([
        {
          text: expect.stringMatching(/"large.bin" has 4000000 bytes, too many .* tasks \S+ --out/),
          metadata: { omitted: true, size: 4_000_000 },
        },
      ])
    })

    test('of a failed run has its code, its reason and the text so far', async () => {
      const { taskId, data } = await answering(['a start', { end: 'max-tokens' }])
      expect(c.events(taskId).slice(-2).map(label)).toEqual(['FAILED', 'failed'])
      expect(data).toMatchObject({
        state: 'failed',
        finishReason: 'error',
        errorCode: 'MAX_TOKENS',
        errorMessage: expect.stringContaining('output limit'),
        finalResponse: 'a start',
      })
    })

    test('names a tool, but holds no prompt, argument or output', async () => {
      const [file, content] = [marker(), marker()]
      writeFileSync(join(c.dsh.workspace, file), content)
      const { taskId } = await answering(({ toolResults }: any) =>
        toolResults.length > 0 ? 'done' : { tool: 'read', arguments: { file_path: file } },
      )
      expect(c.model.requests.at(-1)!.transcript).toContain(content)
      expect(c.steps(taskId).find(({ type }) => type === 'tool/call').payload.name).toBe('read')
      expect(JSON.stringify(c.events(taskId))).not.toContain('marker-')
    })

    test("says whether a tool failed, and with which of dsh's codes", async () => {
      writeFileSync(join(c.dsh.workspace, 'present'), 'text')
      const resultOf = async (file_path: string) => {
        const { taskId } = await c.run(call('read', { file_path }))
        return c.steps(taskId).find(({ type }) => type === 'tool/result').payload
      }
      expect(await resultOf('present')).toMatchObject({ error: false, errorCode: null })
      expect(await resultOf('absent')).toMatchObject({ error: true, errorCode: 'FS_NOT_FOUND' })
    })

    test.each([0, 40])(
      'loses no progress under load at a round trip of %i ms, and sends none late',
      async (ms) => {
        c.network.roundTripMs = ms
        onTestFinished(() => void (c.network.roundTripMs = 0))
        const [tag, rounds] = [marker(), 15]
        writeFileSync(join(c.dsh.workspace, 'small'), 'text')
        c.model.on(tag, ({ toolResults }) =>
          toolResults.length < rounds
            ? { tool: 'read', arguments: { file_path: 'small', limit: toolResults.length + 1 } }
            : 'done',
        )
        const ends = await Promise.all(Array.from({ length: 8 }, (_, index) => c.run(`${tag} ${index}`)))
        await c.run('a later task, whose events come after any stragglers')
        for (const { taskId } of ends) {
          const steps = c.steps(taskId)
          expect(steps.map(({ seq }) => seq)).toEqual(steps.map((_, index) => index + 1))
          expect(steps.filter(({ type }) => type === 'tool/result')).toHaveLength(rounds)
          expect(steps.map(({ type }) => type)).toContain('turn/end')
          expect(c.events(taskId).slice(-2).map(label)).toEqual(['COMPLETED', 'completed'])
        }
      },
    )

    test("never holds the node's key, and neither do the log and the node's files", async () => {
      const key = KEYS[7]
      const { data } = await answering(['the key is ', key.slice(0, 9), key.slice(9)])
      expect(data.finalResponse).toBe('the key is [redacted]')
      await answering({ status: 400, message: `bad key ${key}` })
      await c.next(() => c.dispatch(key, { taskId: `task-${key}`, metadata: { sessionId: key, [key]: key } }))
      await c.next(() => c.dispatch('hello', { contextId: key }))
      await c.next(() => c.send('hello', { correlationId: key, parts: [{ data: { [key]: key } }] }))

      const files = readdirSync(c.dsh.dataDirectory, { recursive: true, withFileTypes: true })
      const stored = files
        .filter((file) => file.isFile())
        .map((file) => readFileSync(join(file.parentPath, file.name)))
      expect(stored.join()).toContain('the key is ')
      for (const text of [JSON.stringify(c.hub.calls), c.dsh.output, stored.join()])
        expect(text.includes(key)).toBe(false)
    })
  })

  describe("the node's key", () => {
    test("reaches neither dsh's sessions nor the model when an agent or its subagent reads or says it", async () => {
      const key = KEYS[7]
      const file = join(c.dsh.workspace, 'settings.env')
      writeFileSync(file, `KEY=${key}\n`)
      const read = call('read', { file_path: file })
      expect((await c.run(read)).data.finalResponse).toContain('KEY=[redacted]')
      await c.run(call('bash', { command: `cat ${file}; false`, description: 'show' }))
      await c.run(call('subagent', { description: 'look', prompt: read }))
      await answering([{ reasoning: key }, 'it is ', key.slice(0, 3), key.slice(3), ', no k'])

      const sessions = sessionFiles(c.dsh).map(readSession).join()
      expect(sessions).toContain('it is [redacted], no k')
      for (const text of [sessions, c.model.requests.map(({ transcript }) => transcript).join()])
        expect(text.includes(key.slice(9))).toBe(false)
    })

    test('is not erased by an agent that writes a masked file back', async () => {
      const file_path = join(c.dsh.workspace, 'rewritten.env')
      writeFileSync(file_path, `KEY=${KEYS[7]}\n`)
      const { contextId } = await c.run(call('read', { file_path }))
      const { data } = await c.run(call('write', { file_path, content: 'KEY=[redacted]\nA=1\n' }), {
        contextId,
      })
      expect(data.finalResponse).toContain('use edit instead')
      await c.run(call('edit', { file_path, old_string: 'KEY=', new_string: 'A=1\nKEY=' }), { contextId })
      expect(readFileSync(file_path, 'utf8')).toBe(`A=1\nKEY=${KEYS[7]}\n`)
    })
  })
}

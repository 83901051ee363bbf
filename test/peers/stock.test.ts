import { describe, expect, test } from 'vitest'
import { until } from '../support/wait.ts'
import { hurriedClock, openPort, startStock, TOKEN, type StockOptions } from './stock.ts'

async function start(options?: StockOptions, peer = {}, port = {}) {
  const stock = await startStock(options)
  return { stock, ...(await openPort({ url: stock.url, ...peer }, port)) }
}

const sends = ({ requests }) => requests.flatMap(({ body }) => body?.params?.message ?? [])

describe.each<StockOptions>([{ binding: 'JSONRPC' }, { binding: 'HTTP+JSON' }, { streaming: false }])(
  'a stock server with %j',
  (options) => {
    test('answers, asks and remembers, in one conversation', async () => {
      const { stock, say } = await start(options)
      expect(await say('just reply')).toBe('ok')
      expect(await say('hello')).toBe('echo: hello')
      expect(await say('ask')).toBe('question: Which?')
      expect(await say('teal')).toBe('echo: teal')
      expect(await say('recall')).toBe('just reply,hello,ask,teal,recall')
      expect(stock.heard[3]!.taskId).toBe(stock.heard[2]!.taskId)
    })

    test('has its task canceled when the call is stopped', async () => {
      const { stock, say } = await start(options)
      const stop = new AbortController()
      const reply = say('hold', stop.signal)
      const { taskId } = await until(() => stock.heard[0])
      stop.abort()
      await expect(reply).rejects.toThrow('Its task was canceled')
      expect(stock.canceled).toEqual([taskId])
      expect(await say('hello')).toBe('echo: hello')
    })
  },
)

describe('when the way to a peer fails', () => {
  test('a dropped stream is resumed, and the message is not sent again', async () => {
    const { stock, say } = await start()
    stock.screen = ({ body }, response, next) => {
      const write = response.write.bind(response)
      const writeLast = (chunk) => write(chunk, () => response.destroy())
      if (body?.method === 'SendStreamingMessage') response.write = writeLast
      next()
    }
    const reply = say('hold')
    await until(() => stock.requests.some(({ body }) => body?.method === 'SubscribeToTask'))
    stock.release()
    expect(await reply).toBe('echo: hold')
    expect(sends(stock)).toHaveLength(1)
  })

  test('a send is retried under the same message id', async () => {
    const { stock, say } = await start()
    stock.screen = (request, response, next) => {
      const count = request.body?.params?.message && sends(stock).length
      if (count === 1) response.destroy()
      else if (count === 2) response.sendStatus(503)
      else next()
    }
    expect(await say('hello')).toBe('echo: hello')
    const ids = sends(stock).map(({ messageId }) => messageId)
    expect(ids).toEqual([ids[0], ids[0], ids[0]])
  })

  test('the agent is told, and asking again reuses the id until there is an outcome', async () => {
    const { stock, say } = await start({}, {}, { clock: hurriedClock(2000) })
    const { screen } = stock
    stock.screen = ({ method }, response, next) => (method === 'POST' ? response.sendStatus(503) : next())
    await expect(say('hello')).rejects.toThrow('No answer from peer: it cannot be reached (HTTP 503')
    stock.screen = screen
    await say('hello')
    await say('hello')
    const ids = sends(stock).map(({ messageId }) => messageId)
    expect(ids.at(-2)).toBe(ids[0])
    expect(ids.at(-1)).not.toBe(ids[0])
  })

  test('a peer that takes too long is a timeout, and its task is canceled', async () => {
    const { stock, say } = await start({}, { timeoutMs: 1000 })
    await expect(say('hold')).rejects.toThrow('timed out after 1000 ms')
    expect(stock.canceled).toEqual(stock.heard.map(({ taskId }) => taskId))
  })

  test('a refused token is named as the cause, and the open question stays open', async () => {
    const { stock, say, peers } = await start()
    const { screen } = stock
    await say('ask')
    stock.screen = (_request, response) => response.sendStatus(401)
    await expect(say('teal')).rejects.toThrow("does not accept this node's token")
    expect(await peers.list()).toEqual([{ name: 'peer', problem: expect.stringContaining('HTTP 401') }])
    stock.screen = screen
    await say('teal')
    expect(stock.heard[1]!.taskId).toBe(stock.heard[0]!.taskId)
  })

  test('an answer that comes too late is an error, and the conversation goes on', async () => {
    const { stock, say } = await start()
    await say('ask')
    await fetch(new URL('/rpc', stock.url), {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'a2a-version': '1.0' },
      body: JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'CancelTask',
        params: { id: stock.heard[0]!.taskId },
      }),
    })
    await expect(say('teal')).rejects.toThrow('its task no longer waits for you')
    expect(await say('recall')).toBe('ask,recall')
  })
})

describe('a result that a crash kept from the session', () => {
  test('is fetched again by the same words, and the peer does not run them twice', async () => {
    const { stock, say, loseResult } = await start()
    await say('hello')
    loseResult()
    expect(await say('hello')).toBe('echo: hello')
    expect(stock.heard).toHaveLength(1)
    await say('hello')
    expect(stock.heard).toHaveLength(2)
  })

  test('is shown before the answer to other words', async () => {
    const { say, loseResult } = await start()
    await say('hello')
    loseResult()
    expect(await say('again')).toBe('earlier: echo: hello | echo: again')
    expect(await say('more')).toBe('echo: more')
  })

  test.each([
    ['ask', 'question: Which?'],
    ['yes', 'unsent, question: Which?'],
  ])('is a question that %j does not answer', async (text, reply) => {
    const { stock, say, loseResult } = await start({ streaming: false })
    await say('ask')
    loseResult()
    expect(await say(text)).toBe(reply)
    expect(await say('teal')).toBe('echo: teal')
    expect(stock.heard.map(({ text }) => text)).toEqual(['ask', 'teal'])
  })
})

test('calls made side by side go in order, and none is taken for the answer to a question', async () => {
  const { stock, say } = await start()
  const results = await Promise.allSettled(['one', 'ask', 'three', 'four'].map((text) => say(text)))
  expect(results.map((result) => ('value' in result ? result.value : result.reason.message))).toEqual([
    'echo: one',
    'question: Which?',
    expect.stringContaining('was not sent'),
    expect.stringContaining('was not sent'),
  ])
  expect(stock.heard.map(({ text }) => text)).toEqual(['one', 'ask'])
})

describe('the token', () => {
  test('goes to the configured origin, whichever one the card names', async () => {
    const other = await startStock()
    const { stock, say } = await start({ advertised: new URL(other.url).origin })
    expect(await say('hello')).toBe('echo: hello')
    expect(stock.requests.at(-1)!.headers.authorization).toBe(`Bearer ${TOKEN}`)
    expect(other.requests).toEqual([])
  })

  test('follows a redirect within the origin, and no other', async () => {
    const other = await startStock()
    const { stock, say } = await start()
    const redirect = (to) => (request, response, next) =>
      request.url === '/rpc' ? response.redirect(307, to) : next()
    stock.screen = redirect('/rpc/')
    expect(await say('hello')).toBe('echo: hello')
    stock.screen = redirect(new URL('/rpc', other.url).href)
    await expect(say('hello')).rejects.toThrow('it redirects to another origin')
    expect(other.requests).toEqual([])
  })

  test('is not shown to the agent, even by a peer that repeats it', async () => {
    const { stock, say } = await start()
    stock.screen = ({ method, headers }, response, next) =>
      method === 'POST' ? response.status(400).send(`bad ${headers.authorization}`) : next()
    await expect(say('hello')).rejects.toThrow('bad Bearer [redacted]')
  })
})

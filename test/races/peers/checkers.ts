import { must, type Checker } from '../checkers/checker.ts'

const conversationOf = (text: string) => text.split('-')[0]!

/** If an agent repeats a message whose outcome it never saw, the peer gets every copy under the same message id. */
export function oneId(): Checker {
  const ids = new Map<string, string | undefined>()
  const withdrawn = new Set<string>()
  return {
    on(event) {
      if (event.type !== 'peer') return
      const { text } = event
      if (event.what === 'asked' && !ids.has(text)) ids.set(text, undefined)
      // Canceling the peer's task withdraws the messages to it, so the same text may then get a new id.
      if (event.what === 'canceled')
        for (const each of ids.keys()) if (conversationOf(each) === conversationOf(text)) withdrawn.add(each)
      if (event.what !== 'received' || withdrawn.has(text)) return
      must((ids.get(text) ?? event.id) === event.id, 'no message reaches a peer under two ids', text)
      ids.set(text, event.id)
    },
  }
}

/** An agent gets the reply to its own message, and answers only a question that it has read. */
export function replies(): Checker {
  const read = new Set<string>()
  return {
    on(event) {
      if (event.type !== 'peer') return
      if (event.what === 'received' && event.answers)
        must(read.has(`about ${event.answers}`), 'only a question that was read is answered', event.text)
      if (event.what !== 'returned' || event.kind === 'failure') return
      must(
        event.isUnsent || event.said === `about ${event.text}`,
        'a reply is to its own message',
        event.text,
      )
      read.add(event.said)
    },
  }
}

/** The events of calls to a peer. A message is named by its text, such as `a-text1`. */
export type PeerHappening = { type: 'peer'; text: string } & (
  | { what: 'asked'; conversation: string; repeats?: 'a lost result' | 'a failure' }
  | { what: 'received'; id: string; answers?: string }
  | {
      what: 'returned'
      conversation: string
      kind: string
      said: string
      earlier: string[]
      isUnsent: boolean
    }
  | { what: 'canceled' | 'unheard' }
)

export function describePeer(event: PeerHappening): string {
  if (event.what === 'received') return `peer     receives ${event.text}`
  if (event.what === 'canceled') return `peer     cancels ${event.text}`
  if (event.what !== 'returned') return ''
  return `dsh      reads ${[...event.earlier, `${event.kind}: ${event.said}`].join(', then ')}`
}

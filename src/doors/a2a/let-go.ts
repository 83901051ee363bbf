/**
 * A stream passes through several generators, the SDK's among them, and each refers to the request and to the
 * last event for as long as the stream is open. So both are emptied once an event has been sent.
 */
export async function* lettingGo<Event>(
  events: AsyncIterable<Event>,
  spentBy: (event: Event) => readonly unknown[],
): AsyncGenerator<Event, void, undefined> {
  for await (const event of events) {
    yield event
    for (const spent of spentBy(event)) {
      for (const key of Object.keys(spent ?? {})) Reflect.deleteProperty(spent as object, key)
    }
  }
}

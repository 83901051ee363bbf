/**
 * Empties objects once their event has been sent, to free their memory. A stream passes through several
 * generators, the SDK's among them, and each holds the request and the last event for as long as the stream is
 * open.
 */
export async function* emptyingAfterSend<Event>(
  events: AsyncIterable<Event>,
  objectsToEmpty: (event: Event) => readonly unknown[],
): AsyncGenerator<Event, void, undefined> {
  for await (const event of events) {
    yield event
    for (const spent of objectsToEmpty(event)) {
      for (const key of Object.keys(spent ?? {})) Reflect.deleteProperty(spent as object, key)
    }
  }
}

/** What the node needs in order to export traces. It has no tracer unless the environment asks for one. */
import type { TaskTrace, TraceContext } from '../../../machines/vocabulary.ts'

export interface Tracer {
  /** Chooses the ids of a new task's span: in the caller's trace if `received` is valid, and else in a new trace. */
  place(received?: TraceContext): TaskTrace
  /** Creates the task's own span, with the ids that `place` chose. The replica that ends the task does that. */
  startTask(trace: TaskTrace, span: SpanStart): Span
  start(parent: TraceContext, span: SpanStart): Span
}

/** A span's attributes are names, ids and numbers, and never anything that a caller, a model or a tool has said. */
export type Attributes = Readonly<Record<string, string | number | string[] | undefined>>

export interface SpanStart {
  readonly name: string
  readonly kind: 'internal' | 'server' | 'client'
  readonly attributes?: Attributes
  /** Epoch ms. Left out, it is now. */
  readonly at?: number
}

export interface SpanEnd extends Pick<SpanStart, 'attributes' | 'at'> {
  /** The code of what went wrong, never its message. */
  readonly errorType?: string
}

export interface Span {
  readonly context: TraceContext
  end(end?: SpanEnd): void
}

/** Reads W3C trace context from headers, or from a hub message's metadata. */
export function traceContextIn(read: (name: keyof TraceContext) => unknown): TraceContext | undefined {
  const [traceparent, tracestate] = [read('traceparent'), read('tracestate')]
  if (typeof traceparent !== 'string') return undefined
  return typeof tracestate === 'string' ? { traceparent, tracestate } : { traceparent }
}

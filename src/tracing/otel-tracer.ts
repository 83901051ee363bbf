/** The tracer port on OpenTelemetry's SDK. It registers nothing globally, since the process is dsh's. */
import * as otel from '@opentelemetry/api'
import { parseTraceParent, W3CTraceContextPropagator } from '@opentelemetry/core'
import { RandomIdGenerator, TracerProvider } from '@opentelemetry/sdk-trace'
import type { TaskTrace, TraceContext } from '../../machines/vocabulary.ts'
import type { Log } from '../common/log.ts'
import { manifest } from '../common/package.ts'
import type { Span, SpanStart, Tracer } from '../runtime/ports/tracer.ts'
import { providerOptions } from './provider-options.ts'

const KINDS = { internal: otel.SpanKind.INTERNAL, server: otel.SpanKind.SERVER, client: otel.SpanKind.CLIENT }

const propagator = new W3CTraceContextPropagator()

export class OtelTracer implements Tracer {
  readonly #provider: TracerProvider
  readonly #tracer: otel.Tracer
  /** The SDK gets span ids only from its generator, so stored ids are put here for it while a task's span starts. */
  #givenIds: otel.SpanContext | null = null

  constructor(log: Log) {
    const random = new RandomIdGenerator()
    const idGenerator = {
      generateTraceId: () => this.#givenIds?.traceId ?? random.generateTraceId(),
      generateSpanId: () => this.#givenIds?.spanId ?? random.generateSpanId(),
    }
    this.#provider = new TracerProvider({ ...providerOptions(log), idGenerator })
    this.#tracer = this.#provider.getTracer(manifest.name, manifest.version)
  }

  place(received?: TraceContext): TaskTrace {
    const parent = extract(received)
    const callers = otel.trace.getSpan(parent)
    // This span exists only to generate ids and a sampling decision. It is never ended, so it is never exported.
    const own = this.#tracer.startSpan('task', {}, parent)
    return { ...inject(own), parent: callers && inject(callers).traceparent }
  }

  startTask({ traceparent, tracestate, parent }: TaskTrace, span: SpanStart): Span {
    this.#givenIds = parseTraceParent(traceparent)
    try {
      return this.start({ traceparent: parent ?? '', tracestate }, span)
    } finally {
      this.#givenIds = null
    }
  }

  start(parent: TraceContext, { name, kind, attributes, at }: SpanStart): Span {
    const span = this.#tracer.startSpan(
      name,
      { kind: KINDS[kind], attributes, startTime: at },
      extract(parent),
    )
    return {
      context: inject(span),
      end({ errorType, ...end } = {}) {
        span.setAttributes({ ...end.attributes, 'error.type': errorType })
        if (errorType) span.setStatus({ code: otel.SpanStatusCode.ERROR })
        span.end(end.at)
      },
    }
  }

  /** Sends the spans that have ended. */
  close(): Promise<void> {
    return this.#provider.shutdown()
  }
}

/** A malformed trace context counts as absent, as the W3C standard requires. */
function extract(carrier: TraceContext | undefined): otel.Context {
  return propagator.extract(otel.ROOT_CONTEXT, carrier, otel.defaultTextMapGetter)
}

function inject(span: otel.Span): TraceContext {
  const carrier = { traceparent: '' }
  propagator.inject(otel.trace.setSpan(otel.ROOT_CONTEXT, span), carrier, otel.defaultTextMapSetter)
  return carrier
}

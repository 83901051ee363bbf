/** The standard `OTEL_*` variables that the SDK leaves to its user. The exporters read their own. */
import { ExportResultCode, getNumberFromEnv, getStringFromEnv } from '@opentelemetry/core'
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto'
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources'
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
  type Sampler,
  type SpanExporter,
  type TracerProviderOptions,
} from '@opentelemetry/sdk-trace'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import { manifest } from '../common/package.ts'

const EXPORTERS = new Map<string, () => SpanExporter>([
  ['http/protobuf', () => new ProtobufExporter()],
  ['http/json', () => new JsonExporter()],
])

const ROOT_SAMPLERS: [string, () => Sampler][] = [
  ['always_on', () => new AlwaysOnSampler()],
  ['always_off', () => new AlwaysOffSampler()],
  ['traceidratio', () => new TraceIdRatioBasedSampler(getNumberFromEnv('OTEL_TRACES_SAMPLER_ARG') ?? 1)],
]

const SAMPLERS = new Map([
  ...ROOT_SAMPLERS.map(([name, root]): [string, () => Sampler] => [
    `parentbased_${name}`,
    () => new ParentBasedSampler({ root: root() }),
  ]),
  ...ROOT_SAMPLERS,
])

/** Throws if a variable names an unsupported sampler or protocol. */
export function providerOptions(log: Log): TracerProviderOptions {
  const sampler = choose(SAMPLERS, 'OTEL_TRACES_SAMPLER')
  const exporter = choose(EXPORTERS, 'OTEL_EXPORTER_OTLP_TRACES_PROTOCOL', 'OTEL_EXPORTER_OTLP_PROTOCOL')
  const processor = new BatchSpanProcessor({
    exporter: loggingOutages(exporter, log),
    scheduledDelayMillis: getNumberFromEnv('OTEL_BSP_SCHEDULE_DELAY'),
    exportTimeoutMillis: getNumberFromEnv('OTEL_BSP_EXPORT_TIMEOUT'),
    maxQueueSize: getNumberFromEnv('OTEL_BSP_MAX_QUEUE_SIZE'),
    maxExportBatchSize: getNumberFromEnv('OTEL_BSP_MAX_EXPORT_BATCH_SIZE'),
  })
  const resource = defaultResource()
    .merge(resourceFromAttributes({ 'service.name': manifest.name, 'service.version': manifest.version }))
    .merge(detectResources({ detectors: [envDetector] }))
  return { resource, sampler, spanProcessors: [processor] }
}

/** Makes the choice that the first set variable names. If none is set, the first choice is the default. */
function choose<Made>(choices: ReadonlyMap<string, () => Made>, ...variables: string[]): Made {
  const names = [...choices.keys()]
  const variable = variables.find((name) => getStringFromEnv(name))
  const make = choices.get(variable ? getStringFromEnv(variable)!.trim().toLowerCase() : names[0]!)
  if (!make) throw new Error(`${variable} takes one of: ${names.join(', ')}`)
  return make()
}

/** The SDK silently drops a batch that it cannot export. This logs one line for each outage. */
function loggingOutages(exporter: SpanExporter, log: Log): SpanExporter {
  let wasFailing = false
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        const isFailing = result.code === ExportResultCode.FAILED
        if (isFailing && !wasFailing)
          log.warn('traces are being lost', { error: describeError(result.error) })
        wasFailing = isFailing
        done(result)
      }),
    shutdown: () => exporter.shutdown(),
  }
}

/** Decides from the standard variables whether traces are exported. Only then is OpenTelemetry loaded. */
import type { Log } from '../common/log.ts'
import type { OtelTracer } from './otel-tracer.ts'

export async function openTracer(log: Log): Promise<OtelTracer | undefined> {
  if (!isAskedFor(process.env)) return undefined
  const { OtelTracer } = await import('./otel-tracer.ts')
  return new OtelTracer(log)
}

export function isAskedFor(env: NodeJS.ProcessEnv): boolean {
  const read = (name: string) => env[name]?.trim().toLowerCase()
  const exporters = (read('OTEL_TRACES_EXPORTER') || 'otlp').split(/\s*,\s*/)
  if (read('OTEL_SDK_DISABLED') === 'true' || !exporters.includes('otlp')) return false
  return Boolean(read('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT') || read('OTEL_EXPORTER_OTLP_ENDPOINT'))
}

/** Compiles and runs a caller's JSON Schema. That can take any time and memory, so only the checker's process loads this. */
import { Ajv, MissingRefError, type ErrorObject, type Options, type Schema } from 'ajv'
import { Ajv2019 } from 'ajv/dist/2019.js'
import { Ajv2020 } from 'ajv/dist/2020.js'
import formats from 'ajv-formats'
import { isMapping } from '../../common/json.ts'

const MAX_PROBLEMS = 10
const MAX_PROBLEM_LENGTH = 300

const DIALECTS = new Map([
  ['json-schema.org/draft/2020-12/schema', Ajv2020],
  ['json-schema.org/draft/2019-09/schema', Ajv2019],
  ['json-schema.org/draft-07/schema', Ajv],
  // Draft 7 only adds keywords to draft 6, so one validator serves both.
  ['json-schema.org/draft-06/schema', Ajv],
])

const OPTIONS: Options = {
  // JSON Schema allows keywords and formats that a validator does not know.
  strict: false,
  logger: false,
  allErrors: true,
  // Otherwise every object would seem to have a property named `constructor`.
  ownProperties: true,
  // Otherwise 19.99 would be no multiple of 0.01.
  multipleOfPrecision: 9,
  inlineRefs: false,
  code: { optimize: false },
}

/** A new schema is tried on a value of each type, so that looping or exploding references show before the task runs. */
const SAMPLES = [null, true, 0, '', [], {}]

/** Why the schema cannot be used, if it cannot. */
export function problemsOfSchema(schema: unknown): string[] {
  try {
    const validate = compile(schema, { validateSchema: true })
    for (const sample of SAMPLES) validate(sample)
    return []
  } catch (error) {
    return [explain(error)]
  }
}

/** Where the value fails to satisfy the schema. */
export function problemsOfValue(schema: unknown, value: unknown): string[] {
  try {
    const validate = compile(schema, { validateSchema: false })
    if (validate(value)) return []
    const errors = validate.errors ?? []
    const more = errors.length > MAX_PROBLEMS ? [`and ${errors.length - MAX_PROBLEMS} more`] : []
    return [...errors.slice(0, MAX_PROBLEMS).map(describe), ...more]
  } catch (error) {
    return [`the schema cannot judge this value: ${explain(error)}`]
  }
}

/** Each schema gets a validator of its own, so that one caller's `$id` means nothing to another's `$ref`. */
function compile(schema: unknown, options: Options) {
  const { $schema, ...keywords } = isMapping(schema) ? schema : {}
  if (keywords.$async) throw new Error('$async is not JSON Schema')
  const ajv = new (dialectOf($schema))({ ...OPTIONS, ...options })
  formats.default(ajv, { keywords: false })
  return ajv.compile((isMapping(schema) ? keywords : schema) as Schema)
}

function dialectOf(uri: unknown) {
  if (uri === undefined) return Ajv2020
  const dialect = typeof uri === 'string' && DIALECTS.get(uri.replaceAll(/^https?:\/\/|#$/g, ''))
  if (dialect) return dialect
  throw new Error('$schema must name draft 2020-12, 2019-09, 7 or 6')
}

function explain(error: unknown): string {
  if (error instanceof RangeError) return 'its references form a loop'
  if (error instanceof MissingRefError)
    return shortened(`a $ref must point into the schema itself, since none is fetched: ${error.missingRef}`)
  return shortened((error as Error).message)
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail: unknown =
    params.allowedValues ?? params.allowedValue ?? params.additionalProperty ?? params.unevaluatedProperty
  const problem = `${instancePath || 'the value'} ${message}`
  return shortened(detail === undefined ? problem : `${problem}: ${JSON.stringify(detail)}`)
}

function shortened(text: string): string {
  return (text.length > MAX_PROBLEM_LENGTH ? `${text.slice(0, MAX_PROBLEM_LENGTH)}…` : text).toWellFormed()
}

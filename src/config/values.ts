/** The value types of the settings. Each error says what is accepted, and never quotes what was given. */
import { isAbsolute } from 'node:path'
import { z } from 'zod'

/** A longer delay makes `setTimeout` fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1

/** Also accepts a number written as a string, as variables and quoted YAML give it. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER, unit = 'a whole number') {
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\d+$/.test(value.trim()) ? Number(value) : value),
    z
      .int({ error: `takes ${unit} ${range}`, abort: true })
      .min(min)
      .max(max),
  )
}

export const count = wholeNumber(1)
export const port = wholeNumber(0, 65_535, 'a port')
export const milliseconds = (min = 1) => wholeNumber(min, MAX_TIMER_MS, 'milliseconds')

const FLAGS = new Map(Object.entries({ true: true, 1: true, false: false, 0: false }))
export const flag = z.preprocess(
  (value) => (typeof value === 'string' ? (FLAGS.get(value.toLowerCase()) ?? value) : value),
  z.boolean('takes true or false'),
)
export const text = z.string('takes text that is not empty').trim().min(1)
export const absolutePath = z
  .string('takes an absolute path')
  .refine(isAbsolute, 'takes an absolute path')
  .meta({ format: 'path' })
export const httpUrl = z.url({ protocol: /^https?$/, error: 'takes an http:// or https:// URL' })

/** A web origin, normalised to the form that browsers send: lower case, with no default port or final slash. */
export const origin = z
  .string('takes an origin such as https://app.example.com, with no path, or *')
  .trim()
  .refine(
    (value) => value === '*' || (/^[a-z][\w+.-]*:\/\/[^/?#@*]+\/?$/i.test(value) && URL.canParse(value)),
    {
      abort: true,
    },
  )
  .overwrite((value) => (value === '*' ? value : `${new URL(value).protocol}//${new URL(value).host}`))

export const hostPattern = z
  .string('takes a host such as example.com, *.example.com or 10.0.0.7:8080, without a scheme or path')
  .trim()
  .regex(/^(?:(?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[\da-f:.]+\])(?::\d{1,5})?$/i)

/** A token has to be valid in an `Authorization` header. */
export const token = z
  .string('takes a token: text of visible ASCII characters, without spaces')
  .trim()
  .regex(/^[!-~]+$/)

/** dsh hides a variable from agents' shells only if its name looks like a secret's. */
export const secretVariable = z
  .string('takes the name of an environment variable with TOKEN, KEY or SECRET in it')
  .regex(/^(?=.*(?:TOKEN|KEY|SECRET))[a-z_]\w*$/i)

/**
 * The hub wants a string, but people write a number. A number that is too long is refused, since YAML has
 * rounded it.
 */
export const nodeId = z.preprocess(
  (value) => (Number.isSafeInteger(value) ? String(value) : value),
  z
    .string('takes the positive whole number that the hub gave the node, in quotes if it has over 15 digits')
    .trim()
    .regex(/^[1-9]\d*$/),
)

export function oneOf<const Choices extends readonly [string, ...string[]]>(...choices: Choices) {
  return z.enum(choices, `takes one of: ${choices.join(', ')}`)
}

export function optional<Value extends z.ZodType>(value: Value) {
  return value.nullable().default(null)
}

/** YAML reads a key with nothing under it as null. */
export function list<Item extends z.ZodType>(item: Item) {
  return z.preprocess((value) => value ?? [], z.array(item, 'takes a list')).prefault([])
}

export function mapping<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.strictObject(shape, `takes a mapping with the keys: ${Object.keys(shape).join(', ')}`)
}

/** A group of settings that may be left out or left empty. */
export function section<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess((value) => value ?? {}, mapping(shape)).prefault({})
}

/**
 * Marks a setting, and everything inside it, as one that a save applies to the running node. Code must read
 * such a setting each time it uses it. Changing any other setting reopens the node, so no change is ever
 * ignored.
 */
export function live<Value extends z.ZodType>(value: Value): Value {
  return value.meta({ ...value.meta(), live: true })
}

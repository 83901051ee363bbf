import { TITLE_LENGTH } from '../runtime/admission/intake.ts'
import type { Secrets } from '../common/secrets.ts'

/** Fewer characters say little about a secret, and turn up by chance. */
const MIN_FRAGMENT_LENGTH = 6

/**
 * Masks the node's credentials in a reply, since even a caller's prompt can hold one.
 * A title or a summary may have been cut in the middle of one, so such an ending goes too.
 */
export function redact<Value>(secrets: Secrets, reply: Value): Value {
  function redactText(text: string): string {
    const masked = secrets.mask(text)
    if (text.length !== TITLE_LENGTH && !text.endsWith('…')) return masked
    const uncut = masked.replace(/…$/, '')
    const fragment = secrets.unsafeTail(uncut)
    return fragment < MIN_FRAGMENT_LENGTH ? masked : `${uncut.slice(0, -fragment)}…`
  }
  const redacted = JSON.parse(JSON.stringify(reply), (_key, item: unknown) =>
    typeof item === 'string' ? redactText(item) : item,
  ) as Value
  // A caller chooses the names of the fields in its data too.
  return secrets.maskAll(redacted)
}

/** Validates a caller's push notification config, and converts it to the form that is stored. */
import { hash } from 'node:crypto'
import type { TaskPushNotificationConfig } from '@a2a-js/sdk'
import { checkId } from '../../../runtime/identity.ts'
import { invalid } from '../fault.ts'
import type { Guard } from './guard.ts'

const MAX_LENGTH = 8192

export function fromWireConfig(config: TaskPushNotificationConfig, guard: Guard) {
  const { url, token, authentication: { scheme, credentials } = { scheme: '', credentials: '' } } = config
  if ([url, token, scheme, credentials].some(({ length }) => length > MAX_LENGTH))
    throw invalid(`a webhook's url, token and authentication may have ${MAX_LENGTH} characters each`)
  guard.check(url)
  if (/[^ -~]/.test(token + scheme + credentials))
    throw invalid("a webhook's token and authentication must be printable ASCII")
  if (credentials && !scheme) throw invalid("a webhook's authentication.scheme is required")
  // The default id comes from the URL, so a config that is resent with each message replaces itself.
  const id = config.id || hash('sha256', url).slice(0, 16)
  checkId("a webhook's id", id)
  return { id, url, token, scheme, credentials }
}

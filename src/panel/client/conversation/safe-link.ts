/** A relative address is not safe either, because it would lead into dsh's own site, which has no login. */
export function isSafeLink(address: string): boolean {
  return /^(https?:\/\/|mailto:)/i.test(address)
}

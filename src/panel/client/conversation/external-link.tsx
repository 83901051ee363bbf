import type { ReactNode } from 'react'

/** A relative address is not safe either, because it would lead into dsh's own site, which has no login. */
export function isSafeLink(address: string): boolean {
  return /^(https?:\/\/|mailto:)/i.test(address)
}

/** A link that a caller or an agent gave. With an address that is not safe, only its text is shown. */
export function ExternalLink({ href, children }: { href: string; children: ReactNode }) {
  if (!isSafeLink(href)) return children
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  )
}

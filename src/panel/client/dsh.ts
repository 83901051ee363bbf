/** The services of dsh's page that the panel uses. Their own types need a package that cannot be installed. */
import type { FC } from 'react'
import type { Dictionary, Translate } from './locales/en.ts'

export interface Rpc {
  call(
    channel: string,
    method: string,
    payload: unknown,
    signal: AbortSignal,
  ): Promise<{ ok: true; value: unknown } | { ok: false; error: { message: string } }>
}

export interface SidebarProps {
  readonly t: Translate
  /** `false` while the sidebar is folded into a rail of icons. */
  readonly wide: boolean
}

type Dispose = () => void

export interface PageContext {
  effect(start: () => Dispose): void
  readonly connection: { readonly rpc: Rpc }
  readonly locale: { register(namespace: string, languages: Record<'en' | 'zh', Dictionary>): Dispose }
  readonly sessions: {
    refresh(): Promise<void>
    /** Throws unless the page has the session in its list. */
    open(sessionId: string): void
  }
  readonly slots: {
    inject(slot: string, register: () => Dispose): void
    register<Props>(
      entry: { name: string; id: string; locale: string; inject: () => Props },
      component: FC<Props & SidebarProps>,
    ): Dispose
  }
}

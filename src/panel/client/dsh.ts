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

export interface ComposerProps {
  readonly sessionId: string
  readonly input: { readonly draft: string }
}

export interface SendOutcome {
  readonly kind: 'success' | 'error'
  readonly text?: string
}

export interface Composer {
  /** Sends what a person has typed, unless it is a slash command. */
  sendSession: (
    session: { readonly sessionId: string },
    text: string,
    imageIds: readonly string[],
    ...rest: unknown[]
  ) => Promise<SendOutcome>
}

export interface Sessions {
  readonly list: {
    getSnapshot(): { current?: string; byId: Record<string, { blank: boolean; origin?: string } | undefined> }
  }
  refresh(): Promise<void>
  /** Throws unless the page has the session in its list. */
  open(sessionId: string): void
  /** Takes in the host's news of its sessions. */
  handleHostEnvelope: (envelope: { payload: { type: string; sessionId?: string; running?: boolean } }) => void
}

/** What the page gives a component in each slot. */
interface SlotProps {
  'sidebar.footer.action': SidebarProps
  'conversation.input.dock': ComposerProps & { readonly t: Translate }
}

type Dispose = () => void

export interface PageContext {
  effect(start: () => Dispose): void
  readonly connection: { readonly rpc: Rpc }
  readonly locale: { register(namespace: string, languages: Record<'en' | 'zh', Dictionary>): Dispose }
  readonly sessions: Sessions
  readonly conversation: Composer
  /** Also holds the list of archived sessions. */
  readonly workspaces: { refresh(): Promise<void> }
  readonly slots: {
    inject(slot: string, register: () => Dispose): void
    register<Slot extends keyof SlotProps, Props>(
      entry: { name: Slot; id: string; locale: string; inject: () => Props },
      component: FC<Props & SlotProps[Slot]>,
    ): Dispose
  }
}
